//! Blending two values by their shape.

use alloc::boxed::Box;
use core::f64::consts::TAU;

use super::rotation::{dot, normalized};
use super::{Data, Shape};

impl Shape {
    /// The value that is the fraction `t` of the way from one to another. A `t` outside 0 to 1
    /// extrapolates.
    ///
    /// Floats go in a straight line, and angles and quaternions turn the short way. All else is
    /// taken from `from`, as is a part whose variant or length differs between the two. A struct's
    /// fields are expected in the shape's order, which is how the machines give them.
    ///
    /// ```
    /// use scene_sync::dynamic::{Data, Shape};
    ///
    /// let shape: Shape = "array(2, f32)".parse()?;
    /// let halfway = shape.blend(&[0.0, 4.0].into(), &[1.0, 2.0].into(), 0.5);
    /// assert_eq!(halfway, Data::from([0.5, 3.0]));
    /// # Ok::<(), scene_sync::dynamic::SchemaError>(())
    /// ```
    pub fn blend(&self, from: &Data, to: &Data, t: f32) -> Data {
        self.try_blend(from, to, t).unwrap_or_else(|| from.clone())
    }

    fn try_blend(&self, from: &Data, to: &Data, t: f32) -> Option<Data> {
        Some(match (self, from, to) {
            (Self::F32 | Self::F64 | Self::Quantized(_), ..) => {
                Data::Float(line(from.float()?, to.float()?, t))
            }
            (Self::Angle(_), ..) => {
                let from = from.float()?;
                let turn = within_a_turn(to.float()? - from);
                Data::Float(within_a_turn(from + turn * f64::from(t)))
            }
            (Self::Quaternion(_), ..) => {
                let (from, to) = (from.four_floats()?, to.four_floats()?);
                let side = dot(from, to).signum();
                normalized(core::array::from_fn(|at| line(from[at], to[at] * side, t)))?.into()
            }
            (Self::Option(item), Data::Option(Some(from)), Data::Option(Some(to))) => {
                Some(item.blend(from, to, t)).into()
            }
            (Self::List(item) | Self::Array(_, item), Data::List(from), Data::List(to))
                if from.len() == to.len() =>
            {
                Data::List(from.iter().zip(to).map(|(from, to)| item.blend(from, to, t)).collect())
            }
            (Self::Tuple(shapes), Data::List(from), Data::List(to)) => {
                let parts = shapes.iter().zip(from).zip(to);
                Data::List(parts.map(|((shape, from), to)| shape.blend(from, to, t)).collect())
            }
            (Self::Struct(shapes), Data::Struct(from), Data::Struct(to)) => {
                let fields = shapes.iter().zip(from).zip(to).map(|(((name, shape), from), to)| {
                    let is_in_place = *name == from.0 && *name == to.0;
                    is_in_place.then(|| (name.clone(), shape.blend(&from.1, &to.1, t)))
                });
                Data::Struct(fields.collect::<Option<_>>()?)
            }
            (Self::Enum(variants), Data::Variant(name, from), Data::Variant(other, to))
                if name == other =>
            {
                let (_, shape) = variants.iter().find(|variant| variant.0 == *name)?;
                Data::Variant(name.clone(), Box::new(shape.blend(from, to, t)))
            }
            _ => return None,
        })
    }
}

fn line(from: f64, to: f64, t: f32) -> f64 {
    from + (to - from) * f64::from(t)
}

/// The same angle, from −π to π.
fn within_a_turn(radians: f64) -> f64 {
    radians - TAU * libm::round(radians / TAU)
}
