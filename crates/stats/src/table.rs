//! Plain-text tables.

/// The first column is set left, and the others right.
pub(crate) fn align<'a>(header: impl IntoIterator<Item = &'a str>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let header: Vec<String> = header.into_iter().map(String::from).collect();
    let columns = header.len();
    let rows: Vec<_> = std::iter::once(header).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    // A very long name juts out, so that it does not widen every row.
    let widths: Vec<_> = (0..columns).map(|column| width(column).min(60)).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column {
        0 => format!("{text:<width$}"),
        _ => format!("  {text:>width$}"),
    };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<String>() + "\n").collect()
}
