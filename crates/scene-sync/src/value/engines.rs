//! Engines' vectors. Each travels as an array of floats, so the two ends may use different ones.

#![cfg(any(feature = "glam-034", feature = "mint-05"))]

use alloc::string::String;

use super::{Floats, FourFloats, Reader, Value, Writer};
use crate::DecodeError;

macro_rules! vectors {
    ($from_array:ident: $($ty:ty = $len:literal),*) => {$(
        impl Value for $ty {
            fn encode(&self, writer: &mut Writer) {
                <[f32; $len]>::encode(&(*self).into(), writer);
            }
            fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                <[f32; $len]>::decode(reader).map(Self::$from_array)
            }
            fn describe(text: &mut String) {
                <[f32; $len]>::describe(text);
            }
        }

        impl Floats for $ty {
            fn each(&self, take: &mut impl FnMut(f64)) {
                <[f32; $len]>::each(&(*self).into(), take);
            }
            fn build(next: &mut impl FnMut() -> f64) -> Self {
                Self::$from_array(<[f32; $len]>::build(next))
            }
            fn shape(float: String) -> String {
                <[f32; $len]>::shape(float)
            }
        }
    )*};
}

#[cfg(feature = "glam-034")]
vectors!(from_array: glam::Vec2 = 2, glam::Vec3 = 3, glam::Vec3A = 3, glam::Vec4 = 4, glam::Quat = 4);

#[cfg(feature = "glam-034")]
impl FourFloats for glam::Quat {}

#[cfg(feature = "mint-05")]
impl FourFloats for mint::Quaternion<f32> {}

#[cfg(feature = "mint-05")]
vectors!(
    from: mint::Vector2<f32> = 2,
    mint::Vector3<f32> = 3,
    mint::Vector4<f32> = 4,
    mint::Point2<f32> = 2,
    mint::Point3<f32> = 3,
    mint::Quaternion<f32> = 4
);
