//! Tables of numbers in CSV.

use std::fmt::Write;

use super::array::{Array, Element, Kind, Number};

/// Fields are parted by commas, semicolons or tabs. Rows with no number before the first
/// that has one are headings, and `#` starts a comment line. Where commas part no fields, they are
/// decimal points.
pub(super) fn decode(file: &[u8], element: Option<Element>) -> Result<Array, String> {
    let text = text_of(file).replace('\u{2212}', "-");
    let last = text
        .lines()
        .rfind(|line| !line.trim().is_empty() && !is_comment(line))
        .unwrap_or_default();
    let delimiter = [b';', b'\t']
        .into_iter()
        .find(|&each| last.contains(char::from(each)))
        .unwrap_or(b',');
    let number = |field: &str| match field.split_once(',') {
        // In `1,000` the comma could also be grouping thousands.
        Some((whole, fraction))
            if delimiter == b';' || delimiter == b'\t' && fraction.len() != 3 =>
        {
            number(&format!("{whole}.{fraction}"))
        }
        _ => number(field),
    };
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
    for record in reader.from_reader(text.as_bytes()).records() {
        let record = record.map_err(|error| error.to_string())?;
        let line = record.position().map_or(0, csv::Position::line);
        let trailing = record
            .iter()
            .rev()
            .take_while(|field| field.is_empty())
            .count();
        let fields = || record.iter().take(record.len() - trailing);
        let is_heading = rows == 0 && fields().all(|field| number(field).is_none());
        if trailing == record.len() || is_heading || is_comment(&record[0]) {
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

/// Spreadsheets' error values, such as `#N/A`, are not comments.
fn is_comment(line: &str) -> bool {
    let rest = line.strip_prefix('#');
    rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_uppercase()))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        let array = decode(text.as_bytes(), Element::named("f32"))?;
        Ok(String::from_utf8(encode(&array)).unwrap())
    }

    #[test]
    fn tables_are_read_as_people_write_them() {
        let plain = read("1.5,-2\n3,4\n");
        assert!(plain.is_ok());
        for text in [
            "Results\n\nx,y\n1.5,-2\n3,4",
            "# 2 rows, 2\n1.5,-2\n# more\n3,4\n# done; bye\n",
            "1,5;\u{2212}2\r\n3;4\r\n",
            "1,5\t-2\n3\t4\n",
        ] {
            assert_eq!(read(text), plain, "{text}");
        }
    }

    #[test]
    fn doubtful_fields_are_named() {
        for text in ["1,2\n#N/A,4", "1\t2\n3,000\t4"] {
            assert!(read(text).unwrap_err().starts_with("line 2, field 1"));
        }
    }
}
