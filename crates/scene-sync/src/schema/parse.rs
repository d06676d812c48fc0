//! Reads a schema's text, which may come from a peer.
//!
//! The text is first cut into a tree of terms, within limits of length and depth. The terms then go
//! through the builder, which checks names and rules as it does for any caller.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::str::FromStr;

use super::text::{
    AUTHORITIES, CALLERS, CLIENT_SPAWN, IS_RELIABLE, MODES, OUTLIVES_OWNER, PRIVATE, SCALARS,
    TARGETS, Words,
};
use super::{KindDef, MAX_SCHEMA_LEN, PropertyDef, RpcDef, Schema, SchemaError, quoted};
use crate::value::{Blob, MAX_DEPTH, Quantizer, Shape};

/// A property's shape is inside five terms, and a range's numbers are one level below the range.
const MAX_TERM_DEPTH: usize = MAX_DEPTH + 6;

type Result<T> = core::result::Result<T, SchemaError>;

/// Reads the short text or the full one. Spaces and line breaks may stand between its parts.
impl FromStr for Schema {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self> {
        let root = Term::parse_limited(text)?;
        let [kinds, messages] = root.items_of("scene")? else {
            return Err(SchemaError::new("a schema is scene(kinds(…),messages(…))"));
        };
        let mut schema = Self::default();
        for term in kinds.items_of("kinds")? {
            schema = schema.with_kind(term.named(Term::kind)?)?;
        }
        for term in messages.items_of("messages")? {
            schema = schema.with_message_named(term.label, term.labelled_shape()?)?;
        }
        Ok(schema)
    }
}

impl FromStr for Shape {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self> {
        let shape = Term::parse_limited(text)?.shape()?;
        shape.check(0).map(|()| shape)
    }
}

/// The shape that a Rust type describes. The program's own types need no limits.
pub(crate) fn parse_own_shape(describe: fn(&mut String)) -> Shape {
    let mut text = String::new();
    describe(&mut text);
    let shape = Term::parse(&text, usize::MAX).and_then(|term| term.shape());
    shape.expect("the derives and this crate's own values write good shapes")
}

/// `label:head(items)=default`, in which only the head is required.
struct Term<'a> {
    label: Option<&'a str>,
    head: &'a str,
    items: Option<Vec<Term<'a>>>,
    default: Option<&'a str>,
}

impl<'a> Term<'a> {
    fn parse_limited(text: &'a str) -> Result<Self> {
        if text.len() > MAX_SCHEMA_LEN {
            return Err(SchemaError(format!("a schema's text is at most {MAX_SCHEMA_LEN} bytes")));
        }
        Self::parse(text.trim_start_matches('\u{feff}'), MAX_TERM_DEPTH)
    }

    fn parse(text: &'a str, max_depth: usize) -> Result<Self> {
        let mut cursor = Cursor { text, rest: text.trim_start() };
        let term = cursor.term(max_depth)?;
        if cursor.rest.is_empty() { Ok(term) } else { Err(cursor.expected("the end")) }
    }

    /// The items of `head(…)`, which has no label or default.
    fn items_of(&self, head: &str) -> Result<&[Self]> {
        self.refuse_label()?;
        self.refuse_default()?;
        let items = self.items.as_deref().filter(|_| self.head == head);
        items.ok_or_else(|| SchemaError(format!("expected {head}(…), found {}", quoted(self.head))))
    }

    /// Reads a term that must have a name, and puts that name on its errors.
    fn named<T>(&self, read: impl FnOnce(&Self, &str) -> Result<T>) -> Result<T> {
        let Some(name) = self.label else {
            return Err(SchemaError(format!("{} needs a name before it", quoted(self.head))));
        };
        read(self, name).map_err(|error| error.within(name))
    }

    fn kind(&self, name: &str) -> Result<KindDef> {
        self.refuse_default()?;
        let ("kind", Some([spawner, fate, properties, rpcs])) = (self.head, self.items.as_deref())
        else {
            return Err(SchemaError::new("a kind is kind(SPAWNER,FATE,properties(…),rpcs(…))"));
        };
        let mut kind = KindDef {
            client_spawn: choice(spawner.word()?, CLIENT_SPAWN)?,
            outlives_owner: choice(fate.word()?, OUTLIVES_OWNER)?,
            ..KindDef::new(name)
        };
        for term in properties.items_of("properties")? {
            kind = kind.with_property(term.named(Self::property)?);
        }
        for term in rpcs.items_of("rpcs")? {
            kind = kind.with_rpc(term.named(Self::rpc)?);
        }
        Ok(kind)
    }

    fn property(&self, name: &str) -> Result<PropertyDef> {
        let (authority, shape, input) = match self.items.as_deref() {
            Some([authority, shape]) => (authority, shape, None),
            Some([authority, shape, input]) => (authority, shape, Some(input.shape()?.into())),
            _ => return Err(SchemaError::new("a property is MODE(AUTHORITY,SHAPE[,INPUT])")),
        };
        let private_mode = self.head.strip_prefix(PRIVATE);
        Ok(PropertyDef {
            mode: choice(private_mode.unwrap_or(self.head), MODES)?,
            is_private: private_mode.is_some(),
            authority: choice(authority.word()?, AUTHORITIES)?,
            input,
            default: self.default.map(default).transpose()?,
            ..PropertyDef::new(name, shape.shape()?)
        })
    }

    fn rpc(&self, name: &str) -> Result<RpcDef> {
        self.refuse_default()?;
        let (from, to, arguments, reply) = match self.items.as_deref() {
            Some([from, to, arguments]) => (from, to, arguments, None),
            Some([from, to, arguments, reply]) => {
                (from, to, arguments, Some(reply.shape()?.into()))
            }
            _ => return Err(SchemaError::new("an RPC is DELIVERY(FROM,TO,SHAPE[,REPLY])")),
        };
        let (from, to) = (choice(from.word()?, CALLERS)?, choice(to.word()?, TARGETS)?);
        let is_reliable = choice(self.head, IS_RELIABLE)?;
        Ok(RpcDef { is_reliable, reply, ..RpcDef::new(name, from, to, arguments.shape()?) })
    }

    fn shape(&self) -> Result<Shape> {
        self.refuse_label()?;
        self.labelled_shape()
    }

    fn labelled_shape(&self) -> Result<Shape> {
        self.refuse_default()?;
        let unknown = || SchemaError(format!("{} is not a shape in this form", quoted(self.head)));
        let Some(items) = self.items.as_deref() else {
            return choice(self.head, SCALARS).map_err(|_| unknown());
        };
        let part = |term: &Self| term.named(|term, name| Ok((name.into(), term.labelled_shape()?)));
        Ok(match (self.head, items) {
            ("range", [min, max, step]) => {
                Shape::quantized(min.float()?, max.float()?, step.float()?)?
            }
            ("fixed", [low, high, step]) => {
                let quantizer = Quantizer::with_steps(low.number()?, high.number()?, step.float()?);
                Shape::Quantized(quantizer.map_err(SchemaError::new)?)
            }
            ("angle", [bits]) => Shape::Angle(bits.number()?),
            ("quaternion", [bits]) => Shape::Quaternion(bits.number()?),
            ("option", [item]) => Shape::Option(item.shape()?.into()),
            ("list", [item]) => Shape::List(item.shape()?.into()),
            ("array", [len, item]) => Shape::Array(len.number()?, item.shape()?.into()),
            ("tuple", parts) => Shape::Tuple(parts.iter().map(Self::shape).collect::<Result<_>>()?),
            ("struct", fields) => Shape::Struct(fields.iter().map(part).collect::<Result<_>>()?),
            ("enum", variants) => Shape::Enum(variants.iter().map(part).collect::<Result<_>>()?),
            _ => return Err(unknown()),
        })
    }

    fn float(&self) -> Result<f64> {
        #[cfg(target_family = "wasm")]
        return self.number().map(|super::decimal::Decimal(float)| float);
        #[cfg(not(target_family = "wasm"))]
        self.number()
    }

    fn number<T: FromStr>(&self) -> Result<T> {
        let bad = |_| SchemaError(format!("{} is not a number that fits here", quoted(self.head)));
        self.word()?.parse().map_err(bad)
    }

    /// The head of a term that has nothing else.
    fn word(&self) -> Result<&'a str> {
        self.refuse_label()?;
        self.refuse_default()?;
        match self.items {
            None => Ok(self.head),
            Some(_) => Err(SchemaError(format!("{} takes no brackets", quoted(self.head)))),
        }
    }

    fn refuse_label(&self) -> Result<()> {
        let misplaced = |label| SchemaError(format!("the name {} is out of place", quoted(label)));
        self.label.map(misplaced).map_or(Ok(()), Err)
    }

    fn refuse_default(&self) -> Result<()> {
        self.default.map_or(Ok(()), |_| Err(SchemaError::new("only a property has a default")))
    }
}

/// A place in a text. It never rests on a space.
struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn term(&mut self, depth_left: usize) -> Result<Term<'a>> {
        let depth_left = depth_left.checked_sub(1).ok_or_else(SchemaError::too_deep)?;
        let first = self.word()?;
        let (label, head) = if self.eat(':') { (Some(first), self.word()?) } else { (None, first) };
        let items = self.eat('(').then(|| self.items(depth_left)).transpose()?;
        let default = self.eat('=').then(|| self.word()).transpose()?;
        Ok(Term { label, head, items, default })
    }

    /// Reads up to the closing bracket. A comma may follow the last item.
    fn items(&mut self, depth_left: usize) -> Result<Vec<Term<'a>>> {
        let mut items = Vec::new();
        while !self.eat(')') {
            items.push(self.term(depth_left)?);
            if !self.eat(',') && !self.rest.starts_with(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(items)
    }

    fn word(&mut self) -> Result<&'a str> {
        let is_end = |c: char| c.is_whitespace() || "(),:=".contains(c);
        let (word, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        if word.is_empty() {
            return Err(self.expected("a word"));
        }
        self.rest = rest.trim_start();
        Ok(word)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: &str) -> SchemaError {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let line = read.matches('\n').count() + 1;
        let column = read.chars().rev().take_while(|&c| c != '\n').count() + 1;
        SchemaError(format!("expected {what} at line {line}, column {column}"))
    }
}

fn choice<T: Clone>(word: &str, words: Words<T>) -> Result<T> {
    let found = words.iter().find(|choice| choice.0 == word);
    found.map(|choice| choice.1.clone()).ok_or_else(|| {
        let choices: Vec<_> = words.iter().map(|choice| choice.0).collect();
        SchemaError(format!("expected {}, found {}", choices.join(" or "), quoted(word)))
    })
}

fn default(word: &str) -> Result<Blob> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let bytes = word.strip_prefix("0x").and_then(|hex| {
        let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
        hex.as_bytes().chunks(2).map(byte).collect()
    });
    bytes.ok_or_else(|| SchemaError::new("a default is `0x` and then its bytes in hex"))
}
