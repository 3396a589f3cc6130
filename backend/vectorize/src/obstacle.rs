//! Why a loop stays where it is.

use connex_ir::Location;

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The statement at fault, if there is one.
    pub location: Location,
    pub reason: String,
    /// What would remove it.
    pub remedy: Option<&'static str>,
}

pub type Result<T> = std::result::Result<T, Obstacle>;

impl Obstacle {
    pub fn new(reason: impl Into<String>) -> Obstacle {
        Obstacle {
            location: Location::default(),
            reason: reason.into(),
            remedy: None,
        }
    }

    pub fn at(self, location: Location) -> Obstacle {
        Obstacle { location, ..self }
    }

    /// Where it lies, if that is not the loop itself, and what would remove it.
    pub fn details(&self, of: Location) -> Vec<String> {
        let Location { line, column, .. } = self.location;
        let place = (line != 0 && self.location != of)
            .then(|| format!("the obstacle is at {line}:{column}"));
        place
            .into_iter()
            .chain(self.remedy.map(|remedy| format!("to remove it, {remedy}")))
            .collect()
    }

    pub fn remedy(self, remedy: &'static str) -> Obstacle {
        Obstacle {
            remedy: Some(remedy),
            ..self
        }
    }
}

impl From<connex_lanes::Obstacle> for Obstacle {
    fn from(obstacle: connex_lanes::Obstacle) -> Obstacle {
        Obstacle::new(obstacle.reason).at(obstacle.location)
    }
}
