//! A game's schema, read back from the text in a recording's label.

use anyhow::{Context, Result, bail, ensure};

use super::shape::Shape;

const MAX_DEPTH: usize = 64;
/// Each value that is shown copies its name.
const MAX_WORD_LEN: usize = 128;

pub(super) struct Schema {
    pub(super) kinds: Vec<Kind>,
    pub(super) messages: Vec<Shape>,
}

pub(super) struct Kind {
    pub(super) name: String,
    pub(super) properties: Vec<Member>,
    pub(super) rpcs: Vec<Member>,
}

/// A property or an RPC.
pub(super) struct Member {
    pub(super) name: String,
    pub(super) shape: Shape,
    /// A property's input, or an RPC's reply.
    pub(super) companion: Option<Shape>,
}

/// `label:head(items)`, in which only the head is required.
struct Term<'a> {
    label: &'a str,
    head: &'a str,
    items: Vec<Term<'a>>,
}

impl Schema {
    pub(super) fn parse(mut text: &str) -> Result<Self> {
        let root = Term::take(&mut text, 0)?;
        ensure!(text.is_empty(), "text follows its end");
        let [kinds, messages] = root.items_of("scene")? else { bail!("a part is missing") };
        Ok(Self {
            kinds: each(kinds.items_of("kinds")?, Term::kind)?,
            messages: each(messages.items_of("messages")?, Term::shape)?,
        })
    }
}

impl<'a> Term<'a> {
    fn take(text: &mut &'a str, depth: usize) -> Result<Self> {
        ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
        let first = word(text)?;
        let (label, head) = if eat(text, ':') { (first, word(text)?) } else { ("", first) };
        let mut items = Vec::new();
        if eat(text, '(') {
            while !eat(text, ')') {
                ensure!(items.is_empty() || eat(text, ','), "a bracket is not closed");
                items.push(Self::take(text, depth + 1)?);
            }
        }
        Ok(Self { label, head, items })
    }

    fn items_of(&self, head: &str) -> Result<&[Self]> {
        ensure!(self.head == head, "expected {head}, and found {:?}", self.head);
        Ok(&self.items)
    }

    fn kind(&self) -> Result<Kind> {
        let [_, _, properties, rpcs] = self.items_of("kind")? else {
            bail!("the kind {:?} lacks a part", self.label)
        };
        Ok(Kind {
            name: self.label.into(),
            properties: each(properties.items_of("properties")?, |it| it.member(1))?,
            rpcs: each(rpcs.items_of("rpcs")?, |it| it.member(2))?,
        })
    }

    /// Its shapes come after some words on who may do what.
    fn member(&self, words: usize) -> Result<Member> {
        let shape = self.items.get(words).with_context(|| format!("{:?} has no type", self.label));
        let companion = self.items.get(words + 1).map(Self::shape).transpose()?;
        Ok(Member { name: self.label.into(), shape: shape?.shape()?, companion })
    }

    fn shape(&self) -> Result<Shape> {
        let labelled = || each(&self.items, |item| Ok((item.label.to_owned(), item.shape()?)));
        Ok(match (self.head, &self.items[..]) {
            ("bool", []) => Shape::Bool,
            ("u8", []) => Shape::Unsigned(8),
            ("u16" | "client", []) => Shape::Unsigned(16),
            ("entity", []) => Shape::ENTITY,
            ("u32", []) => Shape::Unsigned(32),
            ("u64", []) => Shape::Unsigned(64),
            ("i8", []) => Shape::Signed(8),
            ("i16", []) => Shape::Signed(16),
            ("i32", []) => Shape::Signed(32),
            ("i64", []) => Shape::Signed(64),
            ("f32", []) => Shape::F32,
            ("f64", []) => Shape::F64,
            ("string", []) => Shape::String,
            ("fixed", [low, high, step]) => {
                let (low, high): (i64, i64) = (low.number()?, high.number()?);
                let span = high.checked_sub(low).and_then(|span| span.try_into().ok());
                let span = span.context("a range falls, or needs over 32 bits")?;
                Shape::Fixed { low, span, step: step.number()? }
            }
            ("option", [item]) => Shape::Option(item.shape()?.into()),
            ("list", [item]) => Shape::List(item.shape()?.into()),
            ("array", [len, item]) => Shape::Array(len.number()?, item.shape()?.into()),
            ("tuple", items) => Shape::Tuple(each(items, Self::shape)?),
            ("struct", _) => Shape::Struct(labelled()?),
            ("enum", [_, ..]) => Shape::Enum(labelled()?),
            (head, _) => bail!("{head:?} is not a type that this tickwire knows"),
        })
    }

    fn number<T: std::str::FromStr>(&self) -> Result<T> {
        self.head.parse().ok().with_context(|| format!("{:?} is not a fitting number", self.head))
    }
}

fn each<'a, T>(terms: &[Term<'a>], read: impl Fn(&Term<'a>) -> Result<T>) -> Result<Vec<T>> {
    terms.iter().map(read).collect()
}

fn word<'a>(text: &mut &'a str) -> Result<&'a str> {
    let is_outside = |c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '.');
    let (word, rest) = text.split_at(text.find(is_outside).unwrap_or(text.len()));
    ensure!(!word.is_empty(), "a name is missing");
    ensure!(word.len() <= MAX_WORD_LEN, "a name is over {MAX_WORD_LEN} bytes");
    *text = rest;
    Ok(word)
}

fn eat(text: &mut &str, mark: char) -> bool {
    text.strip_prefix(mark).map(|rest| *text = rest).is_some()
}
