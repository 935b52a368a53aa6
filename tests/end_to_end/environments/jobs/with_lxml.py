import lxml.etree

result = int(lxml.etree.fromstring("<all><n>2</n><n>4</n></all>").xpath("sum(//n)"))
