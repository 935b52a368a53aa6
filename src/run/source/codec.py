"""Copies standard input to standard output, from the codec that the argument names to UTF-8."""

import io
import sys


def main() -> None:
    data = io.BytesIO(sys.stdin.buffer.read())
    try:
        # CPython reads a script through this class too. It differs from `bytes.decode` on codecs such as UTF-16.
        text = io.TextIOWrapper(data, encoding=sys.argv[1]).read()
        sys.stdout.buffer.write(text.encode())
    except (LookupError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
