//! How values cross to JavaScript and back. `src/tape.ts` is the other half.
//!
//! Outwards a value is its numbers in order, with no names, since the reader knows its shape. A
//! text is left in a list, and its place there goes on the tape. Inwards each part has a tag, so
//! that this side needs no shapes.

use std::cell::RefCell;
use std::sync::Arc;

use scene_sync::dynamic::Data;
use scene_sync::{ClientId, EntityId, SceneError};
use wasm_bindgen::prelude::*;

use crate::ids;

thread_local! {
    static TAPE: RefCell<Tape> = RefCell::default();
}

#[derive(Default)]
pub(crate) struct Tape {
    cells: Vec<f64>,
    texts: Vec<String>,
}

/// What a part of an inward value is. One number follows each tag, and two follow an integer's.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Tag {
    Bool,
    Integer,
    Float,
    String,
    Entity,
    Client,
    Option,
    List,
    Struct,
    Variant,
}

/// Fills the tape anew, and gives where it starts in memory, counted in cells.
pub(crate) fn record(fill: impl FnOnce(&mut Tape)) -> usize {
    TAPE.with_borrow_mut(|tape| {
        tape.cells.clear();
        tape.texts.clear();
        fill(tape);
        tape.cells.as_ptr().addr() / size_of::<f64>()
    })
}

/// Records a value that may be absent.
pub(crate) fn record_option(data: Option<Data>) -> usize {
    record(|tape| tape.option(data.as_ref()))
}

pub(crate) fn record_entities(ids: Vec<EntityId>) -> usize {
    record(|tape| {
        tape.number(ids.len() as u32);
        ids.into_iter().for_each(|id| tape.entity(id));
    })
}

/// Takes a text of the latest recording.
#[wasm_bindgen(js_name = takeText)]
pub fn take_text(place: usize) -> String {
    TAPE.with_borrow_mut(|tape| tape.texts.get_mut(place).map(std::mem::take).unwrap_or_default())
}

impl Tape {
    pub(crate) fn number(&mut self, number: impl Into<f64>) {
        self.cells.push(number.into());
    }

    pub(crate) fn entity(&mut self, id: EntityId) {
        self.number(ids::number(id));
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.number(self.texts.len() as u32);
        self.texts.push(text.into());
    }

    pub(crate) fn option(&mut self, data: Option<&Data>) {
        self.number(data.is_some());
        data.inspect(|data| self.data(data));
    }

    pub(crate) fn data(&mut self, data: &Data) {
        match data {
            Data::Bool(value) => self.number(*value),
            // No float holds 64 bits, so it goes in two halves.
            Data::Integer(value) => {
                self.number((value >> 32) as i64 as f64);
                self.number(*value as u32);
            }
            Data::Float(value) => self.number(*value),
            Data::String(text) => self.text(text),
            Data::Entity(id) => self.entity(*id),
            Data::Client(id) => self.number(id.number()),
            Data::Option(item) => self.option(item.as_deref()),
            Data::List(items) => {
                self.number(items.len() as u32);
                items.iter().for_each(|item| self.data(item));
            }
            Data::Struct(fields) => fields.iter().for_each(|(_, field)| self.data(field)),
            Data::Variant(name, content) => {
                self.text(name);
                self.data(content);
            }
            _ => unreachable!("the tape knows every form of this version's data"),
        }
    }
}

/// The value that JavaScript has written as `cells` and `texts`.
pub(crate) fn read(cells: Vec<f64>, texts: Vec<String>) -> Result<Data, SceneError> {
    let mut reader = Reader { cells: cells.into_iter(), texts: texts.into_iter() };
    reader.data().ok_or(SceneError::WrongShape)
}

struct Reader {
    cells: std::vec::IntoIter<f64>,
    texts: std::vec::IntoIter<String>,
}

impl Reader {
    fn data(&mut self) -> Option<Data> {
        use Tag::{Bool, Client, Entity, Float, Integer, List, Struct, Variant};
        let tags =
            [Bool, Integer, Float, Tag::String, Entity, Client, Tag::Option, List, Struct, Variant];
        let (tag, cell) = (*tags.get(self.cells.next()? as usize)?, self.cells.next()?);
        Some(match tag {
            Bool => Data::Bool(cell != 0.0),
            Integer => {
                let low = self.cells.next()? as u32;
                Data::Integer((i128::from(cell as i64) << 32) + i128::from(low))
            }
            Float => Data::Float(cell),
            Tag::String => Data::String(self.texts.next()?),
            Entity => Data::Entity(ids::entity(cell as u32).ok()?),
            Client => Data::Client(ClientId::new(cell as u16)),
            Tag::Option if cell == 0.0 => Data::Option(None),
            Tag::Option => Data::Option(Some(self.data()?.into())),
            List => Data::List((0..cell as usize).map(|_| self.data()).collect::<Option<_>>()?),
            Struct => {
                Data::Struct((0..cell as usize).map(|_| self.named()).collect::<Option<_>>()?)
            }
            Variant => self.named().map(|(name, content)| Data::Variant(name, content.into()))?,
        })
    }

    fn named(&mut self) -> Option<(Arc<str>, Data)> {
        Some((self.texts.next()?.into(), self.data()?))
    }
}
