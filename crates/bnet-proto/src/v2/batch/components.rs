//! The components, as the walk reads them. A field or component that is missing here does not
//! compile.

use alloc::string::String;
use alloc::vec::Vec;

use super::field::*;
use super::list::Item;
use super::place::Place;
use super::{ChangeView, DELTA_DEPTH, List};
use crate::v2::*;
use crate::wire::{Reader, Result};

/// The struct of one kind of [`Component`].
pub trait ComponentType: Into<Component> {
    /// The component's value, if it is of this kind.
    fn of(component: &Component) -> Option<&Self>;
}

/// Copies what a view borrows.
trait ToValue<T> {
    fn to_value(&self) -> T;
}

impl<T: Copy> ToValue<T> for T {
    fn to_value(&self) -> T {
        *self
    }
}

impl ToValue<String> for &str {
    fn to_value(&self) -> String {
        String::from(*self)
    }
}

impl<T: Item + Copy> ToValue<Vec<T>> for List<'_, T> {
    fn to_value(&self) -> Vec<T> {
        self.into_iter().collect()
    }
}

impl ToValue<Option<DeltaPath>> for Option<DeltaPathView<'_>> {
    fn to_value(&self) -> Option<DeltaPath> {
        self.as_ref().map(ToValue::to_value)
    }
}

/// Reads fields into structs that need no allocation.
macro_rules! fields {
    ($($message:ty { $($number:literal $field:ident: $kind:ty),* $(,)? })*) => {$(
        impl<'a> Fields<'a> for $message {
            #[inline(always)]
            fn merge(&mut self, bytes: &'a [u8], place: Place<'a>) -> Result<()> {
                let Self { $($field),* } = self;
                let mut reader = Reader(bytes);
                while let Some(key) = reader.key()? {
                    match key.number() {
                        $($number => <$kind>::merge($field, key, &mut reader, place.enter($number))?,)*
                        _ => drop(reader.skip(key, place.depth())?),
                    }
                }
                Ok(())
            }
        }
    )*};
}

/// Declares borrowing twins of the structs that hold strings or lists.
macro_rules! views {
    ($($view:ident of $message:ident {
        $($number:literal $field:ident: $value:ty = $kind:ty,)*
    })*) => {$(
        #[doc = concat!("A [`", stringify!($message), "`] that borrows from its frame.")]
        #[derive(Clone, Copy, Debug, Default)]
        #[non_exhaustive]
        pub struct $view<'a> {
            $(#[doc = concat!("Field ", $number, ".")] pub $field: $value,)*
        }

        fields!($view<'a> { $($number $field: $kind),* });

        impl ToValue<$message> for $view<'_> {
            fn to_value(&self) -> $message {
                $message { $($field: self.$field.to_value()),* }
            }
        }
    )*};
}

macro_rules! components {
    ($($number:literal $variant:ident($message:ident) $(as $view:ident)?,)*) => {
        /// A [`Component`] that borrows its strings and lists from the frame.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum ComponentView<'a> {
            $(#[doc = concat!("Component ", $number, ".")]
            $variant(components!(@first $($view<'a>,)? $message,)),)*
        }

        impl From<&ComponentView<'_>> for Component {
            fn from(view: &ComponentView<'_>) -> Self {
                match view {
                    $(ComponentView::$variant(view) => Self::$variant(view.to_value()),)*
                }
            }
        }

        impl Component {
            /// Its field number in `ComponentDelta`, which tells the kinds apart.
            pub const fn number(&self) -> u32 {
                match self {
                    $(Self::$variant(_) => $number,)*
                }
            }
        }

        $(impl From<$message> for Component {
            fn from(value: $message) -> Self {
                Self::$variant(value)
            }
        }

        impl ComponentType for $message {
            fn of(component: &Component) -> Option<&Self> {
                if let Component::$variant(value) = component { Some(value) } else { None }
            }
        })*

        /// Reads a `ComponentDelta`'s known fields: a repeat merges, and another kind replaces.
        #[inline(always)]
        pub(super) fn merge_components<'a>(delta: &'a [u8], change: &mut ChangeView<'a>) -> Result<()> {
            let (mut reader, mut root) = (Reader(delta), delta);
            loop {
                let from_here = reader.0;
                let Some(key) = reader.key()? else { return Ok(()) };
                match key.number() {
                    $($number => {
                        if !matches!(change, ChangeView::Component(ComponentView::$variant(_))) {
                            *change = ChangeView::Component(ComponentView::$variant(Default::default()));
                            root = from_here;
                        }
                        if let ChangeView::Component(ComponentView::$variant(view)) = change {
                            view.merge(reader.delimited(key)?, Place::new(root).enter($number))?;
                        }
                    })*
                    _ => drop(reader.skip(key, DELTA_DEPTH)?),
                }
            }
        }
    };
    (@first $first:ty, $($rest:ty,)?) => { $first };
}

components! {
    1 Position(PositionComponent),
    2 Path(PathComponentSmsg) as PathView,
    3 Health(HealthComponentSmsg),
    4 Animation(AnimationComponentSmsg),
    5 Speed(SpeedComponentSmsg),
    6 Mana(ManaComponentSmsg),
    7 Casting(CastingComponentSmsg),
    8 Dead(DeadComponentSmsg),
    9 Visual(VisualComponent),
    10 Effects(StatusEffectListSmsg) as EffectsView,
    11 Stamina(StaminaComponentSmsg),
    12 MasterVisual(MasterVisualComponentSmsg) as MasterVisualView,
    13 TownsfolkVisual(TownsfolkVisualComponentSmsg) as TownsfolkVisualView,
    14 Level(LevelComponentSmsg),
    15 AreaName(AreaNameComponentSmsg) as AreaNameView,
    16 Exp(ExpComponentSmsg),
    17 Inventory(InventoryComponentSmsg) as InventoryView,
    18 SkillPoints(SkillPointsSmsg),
    19 SkillList(SkillListSmsg) as SkillListView,
    20 LogoutIntent(LogoutIntentSmsg),
    21 CarryCapacity(CarryCapacityComponentSmsg),
    22 Equipment(EquipmentComponentSmsg) as EquipmentView,
    23 StatusValues(StatusValuesSmsg),
    24 StatusPoints(StatusPointsSmsg),
    25 BaseStatusValues(BaseStatusValuesSmsg),
    26 Place(PlaceComponentSmsg) as PlaceView,
    27 Construction(ConstructionComponentSmsg),
}

fields! {
    AnimationComponentSmsg { 2 kind: Enum }
    BaseStatusValuesSmsg {
        2 strength: Uint32, 3 vitality: Uint32, 4 intelligence: Uint32, 5 dexterity: Uint32,
        6 willpower: Uint32, 7 agility: Uint32,
    }
    CarryCapacityComponentSmsg { 2 current: Uint32, 3 max: Uint32 }
    CastingComponentSmsg { 2 remaining_seconds: Float, 3 total_seconds: Float, 4 removed: Bool }
    Color { 1 r: Uint32, 2 g: Uint32, 3 b: Uint32 }
    ConstructionComponentSmsg {
        2 remaining_seconds: Float, 3 total_seconds: Float, 4 active: Bool, 5 removed: Bool,
    }
    DeadComponentSmsg { 2 removed: Bool }
    EquippedItem {
        1 slot: Uint32, 2 item_id: Uint32, 3 unique_id: Uint64, 4 durability: Uint32,
        5 max_durability: Uint32, 6 slots: Uint32, 7 upgrade_level: Uint32,
    }
    ExpComponentSmsg { 2 exp: Fixed32, 3 required_exp_next_level: Fixed32 }
    HealthComponentSmsg { 2 current: Uint32, 3 max: Uint32 }
    InventoryItem {
        1 item_id: Uint32, 2 unique_id: Uint64, 3 amount: Uint32, 4 equipped: Bool,
        5 durability: Uint32, 6 max_durability: Uint32, 7 slots: Uint32, 8 upgrade_level: Uint32,
    }
    LevelComponentSmsg { 2 level: Fixed32 }
    LogoutIntentSmsg { 2 remaining_seconds: Float, 3 removed: Bool }
    ManaComponentSmsg { 2 current: Uint32, 3 max: Uint32 }
    PositionComponent { 2 position: One<Vec3> }
    SkillListEntry { 1 skill_id: Uint64, 2 level: Uint32 }
    SkillPointsSmsg { 2 points: Uint32 }
    SpeedComponentSmsg { 2 speed: Float }
    StaminaComponentSmsg { 2 current: Uint32, 3 max: Uint32 }
    StatusEffectEntry {
        1 effect_id: Uint32, 2 level: Uint32, 3 remaining_seconds: Float, 4 debuff: Bool,
    }
    StatusPointsSmsg { 2 points: Uint32 }
    StatusValuesSmsg {
        2 strength: Uint32, 3 vitality: Uint32, 4 intelligence: Uint32, 5 dexterity: Uint32,
        6 willpower: Uint32, 7 agility: Uint32,
    }
    VanishEntitySmsg { 2 kind: Enum }
    Vec3 { 1 x: Sint64, 2 y: Sint64, 3 z: Sint64 }
    VisualComponent { 2 kind: Enum, 3 id: Uint64 }
}

views! {
    AreaNameView of AreaNameComponentSmsg {
        2 name: &'a str = Text,
        3 radius: u64 = Uint64,
    }
    DeltaPathView of DeltaPath {
        1 first: Option<Vec3> = One<Vec3>,
        2 deltas: List<'a, i32> = Many<i32>,
    }
    EffectsView of StatusEffectListSmsg {
        2 effects: List<'a, StatusEffectEntry> = Many<StatusEffectEntry>,
    }
    EquipmentView of EquipmentComponentSmsg {
        2 items: List<'a, EquippedItem> = Many<EquippedItem>,
    }
    InventoryView of InventoryComponentSmsg {
        2 items: List<'a, InventoryItem> = Many<InventoryItem>,
    }
    MasterVisualView of MasterVisualComponentSmsg {
        3 skin_color: Option<Color> = One<Color>,
        4 hair_color: Option<Color> = One<Color>,
        5 face: i32 = Enum,
        6 body: i32 = Enum,
        7 hair: i32 = Enum,
        8 name: &'a str = Text,
    }
    PathView of PathComponentSmsg {
        3 stop_position: Option<Vec3> = One<Vec3>,
        4 start_offset: f32 = Float,
        5 path: Option<DeltaPathView<'a>> = One<DeltaPathView<'a>>,
    }
    PlaceView of PlaceComponentSmsg {
        2 name: &'a str = Text,
    }
    SkillListView of SkillListSmsg {
        2 skills: List<'a, SkillListEntry> = Many<SkillListEntry>,
    }
    TownsfolkVisualView of TownsfolkVisualComponentSmsg {
        2 name: &'a str = Text,
        3 body: i32 = Enum,
    }
}
