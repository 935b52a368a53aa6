"""What every check of queries starts with, in a run or outside one."""

from genesis_sdk import Genesis, GenesisError

gx = Genesis.from_environment()
FOREVER = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


def one(connection_id, sql, *params):
    [row] = gx.query.rows(connection_id, sql, params)
    [value] = row.values()
    return value


def failure(connection_id, sql, *params, **limits):
    try:
        rows = gx.query.rows(connection_id, sql, params, **limits)
    except GenesisError as error:
        return error
    raise AssertionError(f"{sql} gave {rows}")
