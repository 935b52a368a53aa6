import PIL.Image

PIL.Image.new("RGB", (60, 60), "teal").resize((6, 6)).save("small.png")
result = PIL.Image.open("small.png").width
