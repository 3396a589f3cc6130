//! Typed arrays of numbers: what every file format is read into and written from.

use std::borrow::Cow;
use std::fmt;

use connex_asm::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float,
}

impl Kind {
    pub fn letter(self) -> char {
        match self {
            Self::Signed => 'i',
            Self::Unsigned => 'u',
            Self::Float => 'f',
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Element {
    pub kind: Kind,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            // The host converts 128 bits slowly.
            Self::Integer(value) if let Ok(short) = i64::try_from(value) => short as f64,
            Self::Integer(value) => value as f64,
            Self::Single(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
        }
    }
}

impl Element {
    pub const BYTE: Self = Self {
        kind: Kind::Unsigned,
        bytes: 1,
    };
    pub const CELL: Self = Self {
        kind: Kind::Signed,
        bytes: 2,
    };

    pub fn new(kind: Kind, bytes: usize) -> Option<Self> {
        let smallest = if kind == Kind::Float { 4 } else { 1 };
        (bytes.is_power_of_two() && (smallest..=8).contains(&bytes)).then_some(Self { kind, bytes })
    }

    pub fn named(name: &str) -> Option<Self> {
        let (letter, bits) = name.split_at_checked(1)?;
        let kind = match letter {
            "i" => Kind::Signed,
            "u" => Kind::Unsigned,
            "f" => Kind::Float,
            _ => return None,
        };
        Self::new(
            kind,
            bits.parse::<usize>().ok().filter(|bits| bits % 8 == 0)? / 8,
        )
    }

    /// The element of this kind of which `count` take exactly `bytes`.
    pub fn filling(self, bytes: usize, count: usize) -> Option<Self> {
        Self::new(self.kind, bytes.checked_div(count)?).filter(|_| bytes.is_multiple_of(count))
    }

    #[inline]
    fn read(self, bytes: &[u8]) -> Number {
        let bits = bytes
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => Number::Integer(bits.into()),
            (Kind::Signed, _) => Number::Integer(((bits << unused) as i64 >> unused).into()),
            (Kind::Float, 4) => Number::Single(f32::from_bits(bits as u32)),
            (Kind::Float, _) => Number::Double(f64::from_bits(bits)),
        }
    }

    /// The bits of `number`, if it is one of this type. A float may be rounded.
    #[inline]
    fn bits(self, number: Number) -> Option<u64> {
        let integer = match (self.kind, number) {
            (Kind::Float, _) if self.bytes == 8 => return Some(number.as_f64().to_bits()),
            (Kind::Float, _) => {
                let (double, single) = (number.as_f64(), number.as_f64() as f32);
                return (single.is_finite() == double.is_finite()).then(|| single.to_bits().into());
            }
            (_, Number::Integer(value)) => value,
            _ if number.as_f64().fract() == 0.0 => number.as_f64() as i128,
            _ => return None,
        };
        let unused = 64 - 8 * self.bytes;
        let kept: i128 = match self.kind {
            Kind::Signed => ((integer as i64) << unused >> unused).into(),
            _ => ((integer as u64) << unused >> unused).into(),
        };
        (kept == integer).then_some(integer as u64)
    }

    /// Whether `number` is one of this type.
    pub fn holds(self, number: Number) -> bool {
        self.bits(number).is_some()
    }

    /// Appends `number`, unless it is not one of this type.
    #[inline]
    pub fn write(self, number: Number, bytes: &mut Vec<u8>) -> Result<(), String> {
        let bits = self
            .bits(number)
            .ok_or_else(|| self.refusal(number))?
            .to_le_bytes();
        // A copy of a known length needs no call.
        match self.bytes {
            1 => bytes.push(bits[0]),
            2 => bytes.extend_from_slice(&bits[..2]),
            4 => bytes.extend_from_slice(&bits[..4]),
            _ => bytes.extend_from_slice(&bits),
        }
        Ok(())
    }

    #[cold]
    fn refusal(self, number: Number) -> String {
        match self.kind == Kind::Float || number.as_f64().fract() == 0.0 {
            true => format!("{number} does not fit {self}"),
            false => format!("{number} is not an integer"),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.kind.letter(), 8 * self.bytes)
    }
}

/// The shape and element of a C variable. A structure counts as a row of bytes.
pub(super) fn declared(shape: Shape) -> (Vec<usize>, Element) {
    let mut sizes: Vec<usize> = shape.dimensions.iter().map(|&size| size as usize).collect();
    let kind = match shape.element {
        connex_asm::Element::Signed => Some(Kind::Signed),
        connex_asm::Element::Unsigned => Some(Kind::Unsigned),
        connex_asm::Element::Float => Some(Kind::Float),
        connex_asm::Element::Record => None,
    };
    let element = kind.and_then(|kind| Element::new(kind, shape.element_size as usize));
    sizes.extend(element.is_none().then_some(shape.element_size as usize));
    (sizes, element.unwrap_or(Element::BYTE))
}

/// The number of elements in a shape, unless that is more than any memory holds.
pub(super) fn count(shape: &[usize]) -> Option<usize> {
    let product = |count: u32, &size: &usize| count.checked_mul(size.try_into().ok()?);
    shape
        .iter()
        .try_fold(1, product)
        .map(|count| count as usize)
}

/// Dimensions as C writes them.
pub(super) fn shape_text(shape: &[usize]) -> String {
    shape.iter().map(|size| format!("[{size}]")).collect()
}

/// Little-endian elements in row-major order.
pub(super) struct Array<'a> {
    pub shape: Vec<usize>,
    pub element: Element,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Array<'a> {
    pub fn of_bytes(bytes: Cow<'a, [u8]>) -> Self {
        Self {
            shape: vec![bytes.len()],
            element: Element::BYTE,
            bytes,
        }
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.element.bytes
    }

    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        self.bytes
            .chunks_exact(self.element.bytes)
            .map(|bytes| self.element.read(bytes))
    }

    /// Whether the shapes agree, but for dimensions of 1 and dimensions that one of them merges.
    pub fn matches(&self, shape: &[usize]) -> bool {
        let products = |shape: &[usize]| -> Vec<usize> {
            (0..=shape.len())
                .map(|length| shape[..length].iter().product())
                .collect()
        };
        let (own, other) = (products(&self.shape), products(shape));
        let within = |a: &[usize], b: &[usize]| a.iter().all(|product| b.contains(product));
        own.last() == other.last() && (within(&own, &other) || within(&other, &own))
    }

    /// The same numbers as another type.
    pub fn convert(self, element: Element) -> Result<Cow<'a, [u8]>, String> {
        if element == self.element {
            return Ok(self.bytes);
        }
        let mut bytes = Vec::with_capacity(self.count() * element.bytes);
        for (index, number) in self.numbers().enumerate() {
            element
                .write(number, &mut bytes)
                .map_err(|why| format!("at element {index}, {why}"))?;
        }
        Ok(bytes.into())
    }
}
