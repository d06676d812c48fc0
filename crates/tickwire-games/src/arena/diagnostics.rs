use std::fmt;

use arena_session::Shot;

use super::layout::Slot;

/// A row of one of two CSV files. `Display` writes it, with no line ending. It holds only numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Diagnostic {
    pub(super) tick: u32,
    pub(super) subject: Subject,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Physics(Slot),
    Shot { shot: Shot, is_hit: bool },
}

impl Diagnostic {
    /// The file that it belongs in: `physics.csv` or `shots.csv`.
    pub fn file_name(&self) -> &'static str {
        match self.subject {
            Subject::Physics(_) => "physics.csv",
            Subject::Shot { .. } => "shots.csv",
        }
    }

    /// That file's first line, with no line ending.
    pub fn header(&self) -> &'static str {
        match self.subject {
            Subject::Physics(_) => "tick,client_id,x,y,health",
            Subject::Shot { .. } => {
                "tick,shooter,input_tick,target,rewound_tick,pose_distance,within_epsilon,hit"
            }
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},", self.tick)?;
        match self.subject {
            Subject::Physics(Slot { client, at, health, .. }) => {
                let [x, y, _] = at.in_metres();
                write!(f, "{client},{x},{y},{health}")
            }
            Subject::Shot { shot, is_hit } => {
                let Shot { shooter, input_tick, target, rewound_tick, .. } = shot;
                write!(f, "{shooter},{input_tick},{target},{rewound_tick},")?;
                if let Some(distance) = shot.distance {
                    write!(f, "{distance}")?;
                }
                write!(f, ",{},{}", u8::from(shot.is_within_epsilon), u8::from(is_hit))
            }
        }
    }
}
