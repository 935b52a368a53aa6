//! Columns for people to read.

use coilpen_proto::time::Timestamp;

/// Lines up the rows under their headings.
pub fn render<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A time in UTC, to the second.
pub fn time(time: Option<Timestamp>) -> String {
    let json = time.and_then(|time| serde_json::to_value(Timestamp { nanos: 0, ..time }).ok());
    json.as_ref().and_then(|json| json.as_str()).unwrap_or("-").replace("+00:00", "Z")
}
