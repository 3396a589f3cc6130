//! The argument of `--load` and `--dump`.

use std::path::PathBuf;
use std::str::FromStr;

use super::array::{Element, count};
use crate::Error;

const MOST_ELEMENTS: usize = 1 << 30;
const DEFAULT_SAMPLE_RATE: u32 = 44100;

/// `SYMBOL[:SHAPE][:TYPE][:RATEhz]=FILE`. A shape is `COUNT`, `WIDTHxHEIGHT` or
/// `WIDTHxHEIGHTxCHANNELS`, and a type is `u8`, `i16`, `f32` or the like.
#[derive(Clone, Debug)]
pub struct Request {
    pub symbol: String,
    pub path: PathBuf,
    /// Outermost first.
    pub(super) shape: Option<Vec<usize>>,
    pub(super) element: Option<Element>,
    pub(super) sample_rate: u32,
}

impl FromStr for Request {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text
            .split_once('=')
            .filter(|(head, path)| !head.is_empty() && !path.is_empty());
        let (head, path) = parts.ok_or_else(|| Error("expected SYMBOL=FILE".into()))?;
        let mut words = head.split(':');
        let mut request = Self {
            symbol: words.next().unwrap_or_default().to_owned(),
            path: path.into(),
            shape: None,
            element: None,
            sample_rate: DEFAULT_SAMPLE_RATE,
        };
        for word in words {
            let lower = word.to_ascii_lowercase();
            let rate = lower.strip_suffix("hz").and_then(|rate| rate.parse().ok());
            if let Some(rate) = rate.filter(|rate| (1..=1_000_000).contains(rate)) {
                request.sample_rate = rate;
            } else if let Some(element) = Element::named(&lower) {
                request.element = Some(element);
            } else {
                request.shape = Some(shape(&lower).ok_or_else(|| {
                    Error(format!("{word:?} is not a shape such as 640x480, a type such as u8, i16 or f32, or a rate such as 8000hz"))
                })?);
            }
        }
        Ok(request)
    }
}

fn shape(text: &str) -> Option<Vec<usize>> {
    let sizes = text
        .split('x')
        .map(|size| size.parse().ok().filter(|&size| size > 0));
    let mut sizes: Vec<usize> = sizes.collect::<Option<_>>()?;
    let count = count(&sizes)?;
    if sizes.len() >= 2 {
        sizes.swap(0, 1);
    }
    (sizes.len() <= 3 && count <= MOST_ELEMENTS).then_some(sizes)
}
