//! Tables of numbers in CSV.
//!
//! Fields are parted by commas, semicolons, tabs or spaces. Rows with no number before the first that
//! has one are headings, columns with no number are labels, and `#` starts a comment line. Where commas
//! part no fields, they are decimal points.

use std::io::Write;

use super::Notes;
use super::array::{Array, Element, Kind, Number};

/// A dump is handed on in pieces of about this size.
const PIECE_BYTES: usize = 1 << 16;
/// What is read for a variable of unknown type.
const WIDEST: Element = Element {
    kind: Kind::Signed,
    bytes: 8,
};

/// Judged by the last row, since headings can hold anything.
fn delimiter(text: &str) -> u8 {
    let last = text
        .lines()
        .rfind(|line| !line.trim().is_empty() && !is_comment(line));
    let last = last.unwrap_or_default().trim_matches(' ');
    let is_used = |&delimiter: &u8| last.contains(char::from(delimiter));
    b";\t, ".iter().copied().find(is_used).unwrap_or(b',')
}

pub(super) fn decode(
    file: &[u8],
    element: Option<Element>,
    notes: &mut Notes,
) -> Result<Array<'static>, String> {
    let text = connex_asm::decode_text(file);
    let mut table = Table {
        delimiter: delimiter(&text),
        element: element.unwrap_or(WIDEST),
        labels: Vec::new(),
        plain_width: None,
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
    let mut reader = reader.from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut heading = None;
    while reader
        .read_record(&mut record)
        .map_err(|error| error.to_string())?
    {
        if table.plain_row(&record) {
            continue;
        }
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
    if table.rows == 0 {
        return Err("it holds no numbers".into());
    }
    Ok(table.finish(notes))
}

struct Table {
    delimiter: u8,
    element: Element,
    /// Each field of the first row that is text.
    labels: Vec<Option<String>>,
    /// How many fields the first row has, if none is text.
    plain_width: Option<usize>,
    first_line: u64,
    rows: usize,
    bytes: Vec<u8>,
    /// The first field like `12.000`, whose point could be grouping thousands.
    grouped: Option<String>,
    has_decimal_commas: bool,
}

impl Table {
    /// Takes a further row whose numbers can be read in only one way, and says whether it was one.
    /// Nearly all are, and this is much quicker than [`Table::row`].
    fn plain_row(&mut self, record: &csv::StringRecord) -> bool {
        let (start, points_are_decimal) = (self.bytes.len(), self.delimiter != b';');
        let take = |field: &str| {
            let field = field.trim_ascii_start();
            let number = match field.parse::<i64>() {
                Ok(integer) => Number::Integer(integer.into()),
                _ if points_are_decimal
                    && field.contains('.')
                    && let Ok(real) = field.parse() =>
                {
                    Number::Double(real)
                }
                _ => return false,
            };
            self.element.write(number, &mut self.bytes).is_ok()
        };
        let is_plain = self.plain_width == Some(record.len()) && record.iter().all(take);
        match is_plain {
            true => self.rows += 1,
            false => self.bytes.truncate(start),
        }
        is_plain
    }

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
        let integer = match spelled.split_once(['x', 'X']) {
            Some((zero @ ("0" | "-0" | "+0"), digits)) => {
                i128::from_str_radix(&[zero, digits].concat(), 16).ok()
            }
            _ => spelled.parse().ok(),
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
            self.plain_width = self
                .labels
                .iter()
                .all(Option::is_none)
                .then_some(fields.len());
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

    fn finish(self, notes: &mut Notes) -> Array<'static> {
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
            bytes: self.bytes.into(),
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
pub(super) fn encode<E>(
    array: &Array,
    delimiter: u8,
    mut write: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let columns: usize = array.shape.iter().skip(1).product();
    let (mut text, mut column) = (Vec::new(), 0);
    for number in array.numbers() {
        match number {
            Number::Integer(value) => push_integer(&mut text, value),
            _ => _ = write!(text, "{number}"),
        }
        column = if column + 1 == columns { 0 } else { column + 1 };
        text.push(if column == 0 { b'\n' } else { delimiter });
        if text.len() >= PIECE_BYTES {
            write(&text)?;
            text.clear();
        }
    }
    write(&text)
}

/// `write!` takes several times as long. The magnitude has at most 64 bits.
#[inline]
fn push_integer(text: &mut Vec<u8>, value: i128) {
    if value < 0 {
        text.push(b'-');
    }
    let (start, mut rest) = (text.len(), value.unsigned_abs() as u64);
    loop {
        text.push(b'0' + (rest % 10) as u8);
        rest /= 10;
        if rest == 0 {
            return text[start..].reverse();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The table written plainly, and then the warnings.
    fn read(text: &str, element: &str) -> Result<String, String> {
        let mut notes = Notes::default();
        let array = decode(text.as_bytes(), Element::named(element), &mut notes)?;
        let mut written = Vec::new();
        encode(&array, b',', |piece| written.write_all(piece)).unwrap();
        Ok(String::from_utf8(written).unwrap() + &notes.warnings.concat())
    }

    #[test]
    fn tables_are_read_as_people_write_them() {
        for text in [
            "1.5,-2\n3,4\n",
            "Results\n\nx,y\n1.5, -2\n3, 4",
            "# 2 rows, 2\n1.5,-2\n# more\n3,4\n# done; bye\n",
            "1,5;\u{2212}2\r\n3;4\r\n",
            "1.500;-2\n3;4\n",
            "1.5,-0x2\n0X3,0x4\n",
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
    fn numbers_are_kept_up_to_the_ends_of_their_type() {
        for (element, ends, beyond) in [
            ("i8", "-128,127", "128"),
            ("u16", "0,65535", "-1"),
            ("i64", "-9223372036854775808,9223372036854775807", "1e300"),
            ("u64", "0,18446744073709551615", "18446744073709551616"),
            ("f32", "-inf,3.4028235e38", "1e39"),
        ] {
            let rows = format!("{ends}\n").repeat(PIECE_BYTES / 4);
            assert!(read(&rows, element) == Ok(rows), "{ends}");
            let refusal = format!("line 2, field 2: {beyond} does not fit {element}");
            assert_eq!(read(&format!("{ends}\n0,{beyond}"), element), Err(refusal));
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
    fn headings_alone_are_no_table() {
        assert_eq!(read("x,y\n", "u8"), Err("it holds no numbers".into()));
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
