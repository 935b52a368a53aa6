"""What makes an order valid. Checks import this by the name that the blueprint gives it."""


def is_valid(order: dict[str, str], largest_quantity: int) -> bool:
    return order["quantity"].isdecimal() and 1 <= int(order["quantity"]) <= largest_quantity
