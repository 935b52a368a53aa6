"""Gives the statement in each of `receipts` that the key in `pem` has signed, and None for the others."""

import json

from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

key = SSlibKey.from_crypto(load_pem_public_key(pem.encode()))  # noqa: F821


def statement_in(receipt):
    envelope = Envelope.from_dict(receipt)
    try:
        envelope.verify([key], 1)
    except VerificationError:
        return None
    return json.loads(envelope.payload)


result = [statement_in(receipt) for receipt in receipts]  # noqa: F821
