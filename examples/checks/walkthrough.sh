#!/bin/sh
# Takes a mission through its gate, and leaves receipt.json and key.pem in the current folder.
# It needs `coilpen` on the PATH, and uses the server in COILPEN_SERVER if there is one.
set -eu
here=$(dirname "$0")
run=$(date +%s)
mission="--bot-id example-$run --thread-id orders"
upload() { coilpen files upload --bot-id "example-$run" --repo default "$@" >/dev/null; }
must_fail() { if "$@"; then exit 1; fi; }

echo "== The platform saves a blueprint and starts a mission"
upload "$here/repository/check_orders.py" "$here/repository/order_rules.py" "$here/repository/orders.csv"
coilpen blueprint put "$here/blueprint.toml"
coilpen mission start clean-orders $mission --inputs '{"largest_quantity": 50}'

echo "== The check fails, so the gate stays shut"
must_fail coilpen mission check orders_are_valid $mission
must_fail coilpen mission exit $mission

echo "== Loosening the rules does not help"
echo "def is_valid(order, largest_quantity): return True" | upload - --to order_rules.py
must_fail coilpen mission check orders_are_valid $mission
upload "$here/repository/order_rules.py"

echo "== Mending the data does"
sed 's/-5/5/' "$here/repository/orders.csv" | upload - --to orders.csv
coilpen mission check orders_are_valid $mission
coilpen mission exit clean $mission
coilpen mission exit publish $mission

echo "== Anyone with the public key can verify the pass"
coilpen mission records $mission
coilpen mission receipt "$(coilpen mission records $mission | awk 'END { print $1 }')" >receipt.json
coilpen audit keys >key.pem
coilpen verify receipt.json --key key.pem --require-pass
