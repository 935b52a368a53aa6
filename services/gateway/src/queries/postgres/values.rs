//! Values go to PostgreSQL and come back as text, with their types' names beside them.

use std::{error::Error, fmt};

use bytes::BytesMut;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::queries::{statement::Parameter, table::Column};

const DEFINITE: [Type; 13] = [
    Type::BOOL,
    Type::INT4,
    Type::INT8,
    Type::NUMERIC,
    Type::FLOAT8,
    Type::BYTEA,
    Type::DATE,
    Type::TIME,
    Type::TIMETZ,
    Type::TIMESTAMP,
    Type::TIMESTAMPTZ,
    Type::INTERVAL,
    Type::UUID,
];

/// The server infers an unknown one from where it is used, as it does for a quoted literal.
pub(super) fn type_of(parameter: &Parameter) -> Type {
    DEFINITE.into_iter().find(|known| known.name() == parameter.type_name).unwrap_or(Type::UNKNOWN)
}

pub(super) fn column(column: &tokio_postgres::Column) -> Column {
    // A user's type may have a built-in one's name.
    let name = |it: &Type| if it.schema() == "pg_catalog" { it.name().to_owned() } else { "text".to_owned() };
    let type_name = match column.type_().kind() {
        // These three are not written with commas between braces.
        Kind::Array(element) if ![Type::BOX_ARRAY, Type::INT2_VECTOR, Type::OID_VECTOR].contains(column.type_()) => {
            format!("{}[]", name(element))
        }
        _ => name(column.type_()),
    };
    Column { name: column.name().to_owned(), type_name }
}

/// The driver logs parameters at its debug level, and they may be a run's secrets.
impl fmt::Debug for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Parameter").field("type_name", &self.type_name).finish_non_exhaustive()
    }
}

impl ToSql for Parameter {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let Some(text) = &self.text else { return Ok(IsNull::Yes) };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
