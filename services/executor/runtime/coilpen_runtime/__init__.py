"""The Python that runs inside a Coilpen sandbox."""
