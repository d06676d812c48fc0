//! Finds the entities near a point.
//!
//! Space is cut into cubes about as wide as a usual search's radius, so that a search reads three
//! of them each way. Only cubes that hold something exist, so the world needs no bounds.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;

use crate::EntityId;

pub(super) type Point = [f32; 3];
pub(super) type SpotId = u32;
type Cube = [i32; 3];

#[derive(Debug, Default)]
pub(super) struct Grid {
    /// Cubes for each unit of length. At 0, as before the first search, there is only one cube.
    scale: f32,
    /// Each point is here too, so that a search reads memory in order.
    cubes: BTreeMap<Cube, Vec<(Point, SpotId)>>,
    spots: Vec<Spot>,
    free: Vec<SpotId>,
}

#[derive(Clone, Copy, Debug)]
struct Spot {
    entity: EntityId,
    point: Point,
    /// Where it is in its cube's list.
    place: usize,
}

impl Grid {
    /// More than any spot's id.
    pub(super) fn capacity(&self) -> usize {
        self.spots.len()
    }

    pub(super) fn entity(&self, id: SpotId) -> EntityId {
        self.spots[id as usize].entity
    }

    pub(super) fn point(&self, id: SpotId) -> Point {
        self.spots[id as usize].point
    }

    pub(super) fn add(&mut self, entity: EntityId, point: Point) -> SpotId {
        let spot = Spot { entity, point, place: 0 };
        let id = self.free.pop().unwrap_or_else(|| {
            self.spots.push(spot);
            self.spots.len() as SpotId - 1
        });
        self.spots[id as usize] = spot;
        self.enter(id, point);
        id
    }

    pub(super) fn move_to(&mut self, id: SpotId, point: Point) {
        let (spot, cube) = (self.spots[id as usize], self.cube(point));
        if cube == self.cube(spot.point) {
            self.cubes.get_mut(&cube).expect("a spot is in its cube")[spot.place].0 = point;
            self.spots[id as usize].point = point;
        } else {
            self.leave(id);
            self.enter(id, point);
        }
    }

    pub(super) fn remove(&mut self, id: SpotId) {
        self.leave(id);
        self.free.push(id);
    }

    /// Cuts space anew if the cubes are far from the right size for searches of these radii.
    pub(super) fn fit(&mut self, radii: impl Iterator<Item = f32>) {
        // The mean of floats' bits is about their geometric mean, which one far sight barely moves.
        let bits = radii.filter(|radius| radius.is_normal() && *radius > 0.0).map(f32::to_bits);
        let (sum, count) =
            bits.fold((0, 0), |(sum, count), bits| (sum + u64::from(bits), count + 1));
        let Some(mean) = sum.checked_div(count).map(|bits| f32::from_bits(bits as u32)) else {
            return;
        };
        if !(0.5..=2.0).contains(&(mean * self.scale)) {
            self.scale = mean.recip();
            let spots = mem::take(&mut self.cubes).into_values().flatten();
            spots.for_each(|(point, id)| self.enter(id, point));
        }
    }

    /// Visits the spots near a point, other than those for which `except` is true.
    pub(super) fn each_within(
        &self,
        center: Point,
        radius: f32,
        except: &[bool],
        mut visit: impl FnMut(SpotId),
    ) {
        let [low, high] = [-radius, radius].map(|reach| self.cube(center.map(|it| it + reach)));
        let mut search = |(_, spots): (&Cube, &Vec<(Point, SpotId)>)| {
            for &(point, id) in spots {
                // Either half is hard to predict, but the two together are rarely true.
                if is_within(center, point, radius) & !except[id as usize] {
                    visit(id);
                }
            }
        };
        let len = |axis: usize| f64::from(high[axis]) - f64::from(low[axis]) + 1.0;
        if radius.is_infinite() || len(0) * len(1) > self.cubes.len() as f64 {
            self.cubes.iter().for_each(search);
        } else if low[2] <= high[2] {
            for x in low[0]..=high[0] {
                for y in low[1]..=high[1] {
                    self.cubes.range([x, y, low[2]]..=[x, y, high[2]]).for_each(&mut search);
                }
            }
        }
    }

    fn cube(&self, point: Point) -> Cube {
        point.map(|it| libm::floorf(it * self.scale) as i32)
    }

    fn enter(&mut self, id: SpotId, point: Point) {
        let spots = self.cubes.entry(self.cube(point)).or_default();
        let spot = &mut self.spots[id as usize];
        (spot.point, spot.place) = (point, spots.len());
        spots.push((point, id));
    }

    fn leave(&mut self, id: SpotId) {
        let Spot { point, place, .. } = self.spots[id as usize];
        let cube = self.cube(point);
        let spots = self.cubes.get_mut(&cube).expect("a spot is in its cube");
        spots.swap_remove(place);
        if let Some(&(_, moved)) = spots.get(place) {
            self.spots[moved as usize].place = place;
        } else if spots.is_empty() {
            self.cubes.remove(&cube);
        }
    }
}

#[inline]
pub(super) fn is_within(center: Point, point: Point, radius: f32) -> bool {
    let [x, y, z] = [0, 1, 2].map(|axis| point[axis] - center[axis]);
    x * x + y * y + z * z <= radius * radius.abs()
}
