//! Tables of numbers in CSV.
//!
//! Fields are parted by commas, semicolons, tabs or spaces. Rows with no number before the first that
//! has one are headings, columns with no number are labels, and `#` starts a comment line. Where commas
//! part no fields, they are decimal points.

use std::fmt::Write;

use super::Notes;
use super::array::{Array, Element, Kind, Number};

pub(super) fn decode(
    file: &[u8],
    element: Option<Element>,
    notes: &mut Notes,
) -> Result<Array, String> {
    let text = connex_asm::decode_text(file);
    let last = text
        .lines()
        .rfind(|line| !line.trim().is_empty() && !is_comment(line));
    let last = last.unwrap_or_default().trim_matches(' ');
    let delimiter = b";\t, "
        .iter()
        .copied()
        .find(|&each| last.contains(char::from(each)));
    let mut table = Table {
        delimiter: delimiter.unwrap_or(b','),
        element: element.unwrap_or(Element {
            kind: Kind::Signed,
            bytes: 8,
        }),
        labels: Vec::new(),
        first_line: 0,
        rows: 0,
        bytes: Vec::new(),
        grouped: None,
        has_decimal_commas: false,
    };
    let mut reader = csv::ReaderBuilder::new();
    reader
        .has_headers(false)
        .flexible(true)
        .delimiter(table.delimiter);
    let (mut reader, mut record) = (
        reader.from_reader(text.as_bytes()),
        csv::StringRecord::new(),
    );
    let mut heading = None;
    while reader
        .read_record(&mut record)
        .map_err(|error| error.to_string())?
    {
        let line = record.position().map_or(0, csv::Position::line);
        let mut fields: Vec<&str> = record.iter().map(str::trim).collect();
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        fields.retain(|field| table.delimiter != b' ' || !field.is_empty());
        if fields.first().is_none_or(|first| is_comment(first)) {
            continue;
        } else if table.rows == 0 && fields.iter().all(|field| table.number(field).is_none()) {
            heading = Some(line);
        } else {
            table.row(line, &fields)?;
        }
    }
    notes.hints.extend(
        heading.map(|line| format!("line {line} has no number, and was taken for a heading")),
    );
    Ok(table.finish(notes))
}

struct Table {
    delimiter: u8,
    element: Element,
    /// Each field of the first row that is text.
    labels: Vec<Option<String>>,
    first_line: u64,
    rows: usize,
    bytes: Vec<u8>,
    /// The first field like `12.000`, whose point could be grouping thousands.
    grouped: Option<String>,
    has_decimal_commas: bool,
}

impl Table {
    fn number(&mut self, field: &str) -> Option<Number> {
        if let Ok(plain) = field.parse::<i64>() {
            return Some(Number::Integer(plain.into()));
        }
        let mut spelled = field.replace('\u{2212}', "-");
        match field.split_once([',', '.']) {
            // In `1,000` the comma could also be grouping thousands.
            Some((_, fraction))
                if field.contains(',')
                    && (self.delimiter == b';'
                        || self.delimiter == b'\t' && fraction.len() != 3) =>
            {
                spelled = spelled.replacen(',', ".", 1);
                self.has_decimal_commas |= self.rows > 0;
            }
            Some((whole, fraction))
                if self.delimiter == b';' && self.rows > 0 && fraction.len() == 3 =>
            {
                let could_group = whole
                    .parse()
                    .is_ok_and(|whole: i32| (1..1000).contains(&whole.unsigned_abs()));
                if could_group && self.grouped.is_none() {
                    self.grouped = Some(field.into());
                }
            }
            _ => {}
        }
        let integer = match spelled.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => spelled.parse().ok(),
        };
        integer
            .map(Number::Integer)
            .or_else(|| spelled.parse().ok().map(Number::Double))
    }

    fn row(&mut self, line: u64, fields: &[&str]) -> Result<(), String> {
        if self.rows == 0 {
            let label = |&field: &&str| {
                (field.contains(char::is_alphabetic) && self.number(field).is_none())
                    .then(|| field.into())
            };
            self.labels = fields.iter().map(label).collect();
            self.first_line = line;
        } else if fields.len() != self.labels.len() {
            let (own, others) = (fields.len(), self.labels.len());
            return Err(format!(
                "line {line} has {own} fields, but the rows before it have {others}"
            ));
        }
        self.rows += 1;
        for (column, field) in fields.iter().enumerate() {
            let at = |line, why| format!("line {line}, field {}: {why}", column + 1);
            match (self.number(field), &self.labels[column]) {
                (Some(number), None) => self
                    .element
                    .write(number, &mut self.bytes)
                    .map_err(|why| at(line, why))?,
                (None, None) => return Err(at(line, not_a_number(field))),
                (Some(_), Some(first)) => return Err(at(self.first_line, not_a_number(first))),
                (None, Some(_)) => {}
            }
        }
        Ok(())
    }

    fn finish(self, notes: &mut Notes) -> Array {
        let labels = (1..).zip(&self.labels).filter(|(_, label)| label.is_some());
        let labels: Vec<String> = labels.map(|(column, _)| format!("{column}")).collect();
        if !labels.is_empty() {
            notes.warnings.push(format!(
                "fields of text were left out: {}",
                labels.join(", ")
            ));
        }
        if let Some(field) = self.grouped
            && (self.has_decimal_commas || self.element.kind != Kind::Float)
        {
            notes.warnings.push(format!(
                "the point in {field} was read as a decimal point; write thousands without one"
            ));
        }
        Array {
            shape: vec![self.rows, self.labels.len() - labels.len()],
            element: self.element,
            bytes: self.bytes,
        }
    }
}

fn not_a_number(field: &str) -> String {
    let is_grouped = field.ends_with(|c: char| c.is_ascii_digit())
        && field
            .chars()
            .all(|c| c.is_ascii_digit() || c.is_whitespace() || "-,.'".contains(c))
        && field.contains(|c: char| c.is_whitespace() || ",'".contains(c));
    let advice = if is_grouped {
        "; write thousands without a separator, and fractions with a point"
    } else {
        ""
    };
    format!("{field:?} is not a number{advice}")
}

/// Spreadsheets' error values, such as `#N/A`, are not comments.
fn is_comment(line: &str) -> bool {
    let rest = line.strip_prefix('#');
    rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// A row for each element of the outermost dimension.
pub(super) fn encode(array: &Array, delimiter: char) -> Vec<u8> {
    let columns: usize = array.shape.iter().skip(1).product();
    let (mut text, mut column) = (String::new(), 0);
    for number in array.numbers() {
        let _ = write!(text, "{number}");
        column = if column + 1 == columns { 0 } else { column + 1 };
        text.push(if column == 0 { '\n' } else { delimiter });
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The table written plainly, and then the warnings.
    fn read(text: &str, element: &str) -> Result<String, String> {
        let mut notes = Notes::default();
        let array = decode(text.as_bytes(), Element::named(element), &mut notes)?;
        Ok(String::from_utf8(encode(&array, ',')).unwrap() + &notes.warnings.concat())
    }

    #[test]
    fn tables_are_read_as_people_write_them() {
        for text in [
            "1.5,-2\n3,4\n",
            "Results\n\nx,y\n1.5, -2\n3, 4",
            "# 2 rows, 2\n1.5,-2\n# more\n3,4\n# done; bye\n",
            "1,5;\u{2212}2\r\n3;4\r\n",
            "1.500;-2\n3;4\n",
            "1,5\t-2\n3\t4\n",
            "# x y\n 1.5e+00  -2\n 3.0e+00   4\n",
        ] {
            assert_eq!(
                read(text, "f32").as_deref(),
                Ok("1.5,-2.0\n3.0,4.0\n"),
                "{text}"
            );
        }
    }

    #[test]
    fn guesses_are_told() {
        for (text, element, told) in [
            (
                "name,x\nleft,1\nright,2",
                "u8",
                "1\n2\nfields of text were left out: 1",
            ),
            ("7;12.000", "i32", "7,12\nthe point in 12.000 was"),
            ("0,5;1.200", "f32", "0.5,1.2\nthe point in 1.200 was"),
        ] {
            let read = read(text, element).unwrap();
            assert!(read.starts_with(told), "{read}");
        }
    }

    #[test]
    fn doubtful_fields_are_named() {
        for text in ["1,2\n#N/A,4", "1\t2\n3,000\t4", "x,y\nn/a,2\n3,4"] {
            assert!(
                read(text, "f32")
                    .unwrap_err()
                    .starts_with("line 2, field 1")
            );
        }
    }
}
