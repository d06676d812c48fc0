//! Values part of the way between two others, with no Rust type to say how.

use alloc::boxed::Box;

use super::{Data, Shape};

impl Shape {
    /// The value that is `part` of the way from `from` to `to`, which may be below 0 or above 1.
    ///
    /// Floats are blended, wherever they are in it. All else is taken from `from`, as is any part in
    /// which the two differ in form.
    pub fn blend(&self, from: &Data, to: &Data, part: f32) -> Data {
        match (self, from, to) {
            (_, Data::Float(from), Data::Float(to)) => {
                Data::Float(from + (to - from) * f64::from(part))
            }
            (Self::Option(item), Data::Option(Some(from)), Data::Option(Some(to))) => {
                Data::Option(Some(Box::new(item.blend(from, to, part))))
            }
            (Self::List(item) | Self::Array(_, item), Data::List(from), Data::List(to))
                if from.len() == to.len() =>
            {
                Data::List(from.iter().zip(to).map(|(a, b)| item.blend(a, b, part)).collect())
            }
            (Self::Tuple(shapes), Data::List(from), Data::List(to)) => {
                let parts = shapes.iter().zip(from.iter().zip(to));
                Data::List(parts.map(|(shape, (a, b))| shape.blend(a, b, part)).collect())
            }
            (Self::Struct(shapes), Data::Struct(from), Data::Struct(to)) => {
                let fields = shapes.iter().zip(from.iter().zip(to));
                let blended =
                    fields.map(|((_, shape), (a, b))| (a.0.clone(), shape.blend(&a.1, &b.1, part)));
                Data::Struct(blended.collect())
            }
            (Self::Enum(variants), Data::Variant(name, a), Data::Variant(other, b))
                if name == other =>
            {
                let shape = variants.iter().find(|(it, _)| it == name).map(|(_, shape)| shape);
                let blended = shape.map_or_else(|| a.clone(), |it| Box::new(it.blend(a, b, part)));
                Data::Variant(name.clone(), blended)
            }
            _ => from.clone(),
        }
    }
}
