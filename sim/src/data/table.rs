//! Tables of numbers in CSV.

use std::fmt::Write;

use super::array::{Array, Element, Kind, Number};

/// Fields are parted by commas, semicolons or tabs. A first row with no number in it is a heading.
pub(super) fn decode(file: &[u8], element: Option<Element>) -> Result<Array, String> {
    let text = text_of(file);
    let last = text
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or_default();
    let delimiter = [b';', b'\t']
        .into_iter()
        .find(|&each| last.contains(char::from(each)))
        .unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    reader
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(delimiter);
    let (mut rows, mut columns, mut bytes) = (0, 0, Vec::new());
    let element = element.unwrap_or(Element {
        kind: Kind::Signed,
        bytes: 8,
    });
    for (index, record) in reader.from_reader(text.as_bytes()).records().enumerate() {
        let record = record.map_err(|error| error.to_string())?;
        let line = record.position().map_or(0, csv::Position::line);
        let trailing = record
            .iter()
            .rev()
            .take_while(|field| field.is_empty())
            .count();
        let fields = || record.iter().take(record.len() - trailing);
        if trailing == record.len() || index == 0 && fields().all(|field| number(field).is_none()) {
            continue;
        } else if rows > 0 && fields().count() != columns {
            return Err(format!(
                "line {line} has {} fields, but the rows before it have {columns}",
                fields().count()
            ));
        }
        (rows, columns) = (rows + 1, fields().count());
        for (column, field) in (1..).zip(fields()) {
            let number = number(field).ok_or_else(|| format!("{field:?} is not a number"));
            let written = number.and_then(|number| element.write(number, &mut bytes));
            written.map_err(|why| format!("line {line}, field {column}: {why}"))?;
        }
    }
    Ok(Array {
        shape: vec![rows, columns],
        element,
        bytes,
    })
}

/// UTF-8, or UTF-16 behind its byte-order mark, as spreadsheets write.
fn text_of(file: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(unit)
                .collect::<Vec<_>>(),
        )
    };
    match file {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
    .replace("\r\n", "\n")
    .replace('\r', "\n")
}

fn number(field: &str) -> Option<Number> {
    let integer = match field.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => field.parse().ok(),
    };
    integer
        .map(Number::Integer)
        .or_else(|| field.parse().ok().map(Number::Double))
}

/// A row for each element of the outermost dimension.
pub(super) fn encode(array: &Array) -> Vec<u8> {
    let columns: usize = array.shape.iter().skip(1).product();
    let mut text = String::new();
    for (position, number) in (1usize..).zip(array.numbers()) {
        let after = if position.is_multiple_of(columns) {
            '\n'
        } else {
            ','
        };
        let _ = write!(text, "{number}{after}");
    }
    text.into_bytes()
}
