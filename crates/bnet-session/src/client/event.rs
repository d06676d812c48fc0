use core::time::Duration;

use bnet_proto::v2::batch::Change;
use bnet_proto::v2::*;
use bnet_proto::{DecodeError, Unknown};

use crate::DisconnectReason;

macro_rules! client_events {
    ($($(#[$doc:meta])* $case:ident => $variant:ident($message:ty),)*) => {
        /// What a [`Client`](crate::Client) tells its application.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum ClientEvent {
            /// `connect` was called, and the client waits for the host's dial.
            Connecting,
            /// The transport is open, and the token is on its way.
            Connected,
            /// The zone took the token. Messages may now be sent.
            Authenticated(AuthenticationSuccess),
            /// The connection, or the attempt at one, is over. The client never reconnects by itself.
            Disconnected {
                /// What ended the session, or kept it from starting.
                reason: DisconnectReason,
            },
            /// A ping was answered after this long.
            RoundTrip(Duration),
            /// One item of a state batch.
            Entity {
                /// The batch's tick, or 0 if it answers a request.
                server_tick: u64,
                /// The zone's id for the entity. An id that is new has just come into view.
                entity_id: u64,
                /// What became of it.
                change: Change,
            },
            /// A case of a newer schema.
            Unknown(Unknown),
            /// A frame was passed over. The connection goes on.
            Skipped(Skipped),
            $($(#[$doc])* $variant($message),)*
        }

        impl ClientEvent {
            /// The event for a message that the session itself has no use for.
            pub(super) fn carrying(message: Message) -> Self {
                match message {
                    $(Message::$case(message) => Self::$variant(message),)*
                    other => Self::Skipped(Skipped::Unexpected(other.case())),
                }
            }
        }
    };
}

client_events! {
    /// A request succeeded.
    OperationSuccess => OperationSuccess(OperationSuccess),
    /// A request was refused.
    OperationError => OperationError(OperationError),
    /// An entity was hit or healed.
    DamageEntity => Damage(DamageEntitySmsg),
    /// Someone spoke.
    ChatSmsg => Chat(ChatSmsg),
    /// A dialog to show.
    Dialog => Dialog(DialogSmsg),
    /// A turn in a conversation.
    Conversation => Conversation(ConversationSmsg),
    /// The world's size and calendar. It voids every chunk.
    WorldInfo => WorldInfo(WorldInfoSmsg),
    /// The world's clock.
    WorldTime => WorldTime(WorldTimeSmsg),
    /// The weather where the player is.
    Weather => Weather(WeatherSmsg),
    /// Chunks offered and withdrawn.
    ChunkManifest => ChunkManifest(ChunkManifestSmsg),
    /// A chunk, not yet decoded.
    ChunkData => ChunkData(ChunkDataSmsg),
    /// An edit of a chunk, not yet applied.
    ChunkPatch => ChunkPatch(ChunkPatchSmsg),
    /// The props in a column of chunks.
    ChunkStaticEntities => ChunkStaticEntities(ChunkStaticEntitiesSmsg),
    /// A prop is gone.
    StaticEntityRemoved => StaticEntityRemoved(StaticEntityRemovedSmsg),
    /// What burns in a column of chunks.
    ChunkGroundOverlay => ChunkGroundOverlay(ChunkGroundOverlaySmsg),
    /// The wear on a column's ground.
    ChunkGroundLayers => ChunkGroundLayers(ChunkGroundLayersSmsg),
    /// The marks on a column's ground.
    ChunkGroundStamps => ChunkGroundStamps(ChunkGroundStampsSmsg),
    /// The account's characters.
    Master => Masters(Master),
    /// Which entity is the player's: the `self` case.
    Self_ => OwnEntity(SelfSmsg),
    /// Which entity the player now steers.
    ActiveEntity => ActiveEntity(ActiveEntitySmsg),
    /// The player's bestias.
    OwnedBestias => OwnedBestias(OwnedBestiasSmsg),
    /// How one of them behaves when left alone.
    BestiaAiConfig => BestiaAiConfig(BestiaAiConfigSmsg),
    /// A trap was sprung.
    BestiaCapture => BestiaCapture(BestiaCaptureSmsg),
    /// The player is invited to a party.
    PartyInvitation => PartyInvitation(PartyInvitationSmsg),
    /// What became of the player's request to invite someone.
    PartyInvitationCreated => PartyInvitationCreated(PartyInvitationCreatedSmsg),
    /// An invitation was declined.
    PartyInviteDeclined => PartyInviteDeclined(PartyInviteDeclinedSmsg),
    /// The party's members.
    PartyInfo => PartyInfo(PartyInfoSmsg),
    /// A party request was refused.
    PartyError => PartyError(PartyErrorSmsg),
    /// The party is no more.
    DisbandParty => PartyDisbanded(DisbandPartySmsg),
    /// What the player can craft.
    CraftableRecipes => CraftableRecipes(CraftableRecipesSmsg),
    /// Another player asks to trade.
    TradeRequest => TradeRequest(TradeRequestSmsg),
    /// Both sides of a trade.
    TradeState => TradeState(TradeStateSmsg),
    /// A shop's stock and prices.
    ShopOffer => ShopOffer(ShopOfferSmsg),
}

/// Why a client passed over a frame.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Skipped {
    /// It is not a valid envelope.
    #[error("{0}")]
    Invalid(DecodeError),
    /// It holds nothing.
    #[error("an empty envelope")]
    Empty,
    /// A zone does not send this case, or not at this point of the handshake.
    #[error("an unexpected `{0}`")]
    Unexpected(Case),
}
