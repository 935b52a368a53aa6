DO $$ BEGIN
    CREATE TABLE sales (region text, revenue numeric(9, 2), units bigint, day date);
    INSERT INTO sales VALUES
        ('north', 1.10, 9007199254740993, '2024-01-01'),
        ('north', 2.20, NULL, '2024-01-02'),
        ('south', 3.30, 4, '2024-01-03');
    CREATE SEQUENCE tickets;
    CREATE TYPE mood AS ENUM ('calm');
    CREATE FUNCTION wipe() RETURNS int LANGUAGE plpgsql AS 'BEGIN DELETE FROM sales; RETURN 1; END';
    CREATE DOMAIN level0 AS int;
    FOR level IN 1..300 LOOP
        EXECUTE format('CREATE DOMAIN level%s AS level%s', level, level - 1);
    END LOOP;

    -- Each of these changes how values are written.
    ALTER ROLE CURRENT_USER SET DateStyle = German;
    ALTER ROLE CURRENT_USER SET IntervalStyle = sql_standard;
    ALTER ROLE CURRENT_USER SET extra_float_digits = -3;
    ALTER ROLE CURRENT_USER SET bytea_output = escape;
    ALTER ROLE CURRENT_USER SET TimeZone = 'Asia/Kolkata';
END $$
