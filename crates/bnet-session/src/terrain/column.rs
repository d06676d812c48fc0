use alloc::vec::Vec;

use bnet_proto::v2::chunk_static_entities_smsg::Entry;
use bnet_proto::v2::{
    ChunkGroundLayersSmsg, ChunkGroundOverlaySmsg, ChunkGroundStampsSmsg, GroundLayerCells,
};

/// What the zone has said of all the chunks at one x and y. It lapses with the last of them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// The props that stand in it.
    pub static_entities: Vec<Entry>,
    /// The latest overlay that the zone sent, which says what is burning.
    pub overlay: Option<ChunkGroundOverlaySmsg>,
    /// The wear on the ground.
    pub layers: Option<ChunkGroundLayersSmsg>,
    /// The marks on the ground.
    pub stamps: Option<ChunkGroundStampsSmsg>,
}

impl Column {
    pub(super) fn memory(&self) -> usize {
        let layers = self.layers.iter().flat_map(|message| &message.layers);
        size_of_val(&self.static_entities[..])
            + self.overlay.as_ref().map_or(0, |overlay| overlay.burning.len())
            + self.stamps.as_ref().map_or(0, |stamps| stamps.stamps.len())
            + layers.map(|layer| size_of::<GroundLayerCells>() + layer.cells.len()).sum::<usize>()
    }
}
