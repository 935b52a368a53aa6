#!/bin/sh
# Runs a job under Docker's default profiles, as a plain user with no capability. Usage: run.sh BINARY IMAGE
set -eu

image=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$1" "$folder/coilpen"
cp "$(dirname "$0")/job.py" "$folder"
chmod -R a+rwX "$folder"
user=$(id -u)
[ "$user" != 0 ] || user=1000

# The host's network and certificate authorities are for installing the packages.
authorities=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
report=$(docker run --rm --user "$user" --cap-drop ALL --security-opt no-new-privileges --network host \
  --volume "$folder:/work" --volume "$authorities:/authorities.pem:ro" \
  --env HOME=/work --env SSL_CERT_FILE=/authorities.pem --env PIP_CERT=/authorities.pem \
  --env COILPEN_DEFAULT_REQUIREMENTS=pandas \
  "$image" /work/coilpen run --json --timeout 60 /work/job.py) || true

for expected in '"status":"STATUS_SUCCEEDED"' '"isolation_tier":"landlock"' '"result_json":"[11,384,\"refused\"]"'; do
  case $report in
    *"$expected"*) ;;
    *) echo "The report lacks $expected: $report" >&2; exit 1 ;;
  esac
done
echo "pandas ran on the landlock tier in an unprivileged container"
