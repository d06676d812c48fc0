// This file is @generated from proto/ by tests/generated.rs.
cases! {
    1 "operation_success" Zone OperationSuccess(OperationSuccess),
    2 "operation_error" Zone OperationError(OperationError),
    3 "state_batch" Zone StateBatch(StateBatchSmsg),
    4 "damage_entity" Zone DamageEntity(DamageEntitySmsg),
    100 "authentication" Client Authentication(Authentication),
    101 "disconnected" Zone Disconnected(Disconnected),
    102 "authentication_success" Zone AuthenticationSuccess(AuthenticationSuccess),
    120 "ping" Client Ping(Ping),
    121 "pong" Zone Pong(Pong),
    122 "chat_cmsg" Client ChatCmsg(ChatCmsg),
    123 "chat_smsg" Zone ChatSmsg(ChatSmsg),
    124 "request_logout" Client RequestLogout(RequestLogoutCmsg),
    125 "dialog" Zone Dialog(DialogSmsg),
    126 "conversation_choice" Client ConversationChoice(ConversationChoiceCmsg),
    127 "respawn" Client Respawn(RespawnCmsg),
    128 "interact" Client Interact(InteractCmsg),
    129 "conversation" Zone Conversation(ConversationSmsg),
    200 "world_info" Zone WorldInfo(WorldInfoSmsg),
    201 "chunk_manifest" Zone ChunkManifest(ChunkManifestSmsg),
    202 "chunk_request" Client ChunkRequest(ChunkRequestCmsg),
    203 "chunk_data" Zone ChunkData(ChunkDataSmsg),
    204 "chunk_patch" Zone ChunkPatch(ChunkPatchSmsg),
    205 "weather" Zone Weather(WeatherSmsg),
    206 "chunk_static_entities" Zone ChunkStaticEntities(ChunkStaticEntitiesSmsg),
    207 "static_entity_removed" Zone StaticEntityRemoved(StaticEntityRemovedSmsg),
    208 "collect_prop" Client CollectProp(CollectPropCmsg),
    209 "world_time" Zone WorldTime(WorldTimeSmsg),
    210 "chunk_ground_overlay" Zone ChunkGroundOverlay(ChunkGroundOverlaySmsg),
    211 "interact_entity" Client InteractEntity(InteractEntityCmsg),
    212 "chunk_ground_layers" Zone ChunkGroundLayers(ChunkGroundLayersSmsg),
    213 "chunk_ground_stamps" Zone ChunkGroundStamps(ChunkGroundStampsSmsg),
    301 "get_inventory" Client GetInventory(GetInventoryCmsg),
    302 "use_item" Client UseItem(UseItemCmsg),
    303 "drop_item" Client DropItem(DropItemCmsg),
    304 "loot_item" Client LootItem(LootItemCmsg),
    305 "equip_item" Client EquipItem(EquipItemCmsg),
    306 "unequip_item" Client UnequipItem(UnequipItemCmsg),
    401 "get_master" Client GetMaster(GetMasterCmsg),
    402 "master" Zone Master(Master),
    403 "select_master" Client SelectMaster(SelectMasterCmsg),
    404 "get_self" Client GetSelf(GetSelfCmsg),
    405 "self" Zone Self_(SelfSmsg),
    406 "invest_skill_point" Client InvestSkillPoint(InvestSkillPointCmsg),
    407 "get_skills" Client GetSkills(GetSkillsCmsg),
    408 "activate_skill" Client ActivateSkill(ActivateSkillCmsg),
    409 "create_master" Client CreateMaster(CreateMasterCmsg),
    410 "invest_status_point" Client InvestStatusPoint(InvestStatusPointCmsg),
    411 "set_bestia_ai_config" Client SetBestiaAiConfig(SetBestiaAiConfigCmsg),
    412 "bestia_ai_config" Zone BestiaAiConfig(BestiaAiConfigSmsg),
    413 "delete_master" Client DeleteMaster(DeleteMasterCmsg),
    414 "bestia_capture" Zone BestiaCapture(BestiaCaptureSmsg),
    415 "owned_bestias" Zone OwnedBestias(OwnedBestiasSmsg),
    416 "active_entity" Zone ActiveEntity(ActiveEntitySmsg),
    500 "select_active_entity" Client SelectActiveEntity(SelectActiveEntity),
    501 "move_active_entity" Client MoveActiveEntity(MoveActiveEntity),
    503 "attack_entity" Client AttackEntity(AttackEntityCmsg),
    600 "accept_party_invite" Client AcceptPartyInvite(AcceptPartyInviteCmsg),
    601 "decline_party_invite" Client DeclinePartyInvite(DeclinePartyInviteCmsg),
    602 "party_invitation" Zone PartyInvitation(PartyInvitationSmsg),
    603 "party_invitation_created" Zone PartyInvitationCreated(PartyInvitationCreatedSmsg),
    604 "party_invite_declined" Zone PartyInviteDeclined(PartyInviteDeclinedSmsg),
    605 "party_info" Zone PartyInfo(PartyInfoSmsg),
    606 "party_error" Zone PartyError(PartyErrorSmsg),
    607 "disband_party" Zone DisbandParty(DisbandPartySmsg),
    608 "create_party" Client CreateParty(CreatePartyCmsg),
    609 "leave_party" Client LeaveParty(LeavePartyCmsg),
    610 "remove_party_member" Client RemovePartyMember(RemovePartyMemberCmsg),
    611 "request_disband_party" Client RequestDisbandParty(RequestDisbandPartyCmsg),
    612 "request_party_invitation" Client RequestPartyInvitation(RequestPartyInvitationCmsg),
    613 "request_party_info" Client RequestPartyInfo(RequestPartyInfoCmsg),
    700 "craftable_recipes" Zone CraftableRecipes(CraftableRecipesSmsg),
    701 "craft_item" Client CraftItem(CraftItemCmsg),
    702 "cancel_craft" Client CancelCraft(CancelCraftCmsg),
    800 "request_trade" Client RequestTrade(RequestTradeCmsg),
    801 "answer_trade_request" Client AnswerTradeRequest(AnswerTradeRequestCmsg),
    802 "offer_trade_item" Client OfferTradeItem(OfferTradeItemCmsg),
    803 "retract_trade_item" Client RetractTradeItem(RetractTradeItemCmsg),
    804 "set_trade_lock" Client SetTradeLock(SetTradeLockCmsg),
    805 "confirm_trade" Client ConfirmTrade(ConfirmTradeCmsg),
    806 "cancel_trade" Client CancelTrade(CancelTradeCmsg),
    810 "trade_request" Zone TradeRequest(TradeRequestSmsg),
    811 "trade_state" Zone TradeState(TradeStateSmsg),
    820 "open_shop" Client OpenShop(OpenShopCmsg),
    821 "shop_trade" Client ShopTrade(ShopTradeCmsg),
    822 "shop_offer" Zone ShopOffer(ShopOfferSmsg),
}
enum_getters! {
    DamageEntitySmsg { r#type: DamageType }
    MasterInfo { body: BodyType }
    MasterInfo { face: Face }
    MasterInfo { hair: Hairstyle }
    CreateMasterCmsg { body: BodyType }
    CreateMasterCmsg { face: Face }
    CreateMasterCmsg { hair: Hairstyle }
    InvestedStatusPoint { attribute: StatusAttribute }
    SetBestiaAiConfigCmsg { stance: set_bestia_ai_config_cmsg::IdleStance }
    BestiaAiConfigSmsg { stance: set_bestia_ai_config_cmsg::IdleStance }
    OperationSuccess { code: OpSuccess }
    OperationError { code: OpError }
    PartyInvitationCreatedSmsg { status: InvitationStatus }
    PartyErrorSmsg { error: PartyErrorCode }
    AuthenticationSuccess { permissions: ClientPermissions }
    AnimationComponentSmsg { kind: AnimationKind }
    VisualComponent { kind: VisualKind }
    MasterVisualComponentSmsg { face: Face }
    MasterVisualComponentSmsg { body: BodyType }
    MasterVisualComponentSmsg { hair: Hairstyle }
    TownsfolkVisualComponentSmsg { body: TownsfolkBody }
    VanishEntitySmsg { kind: VanishKind }
    ChatCmsg { mode: Mode }
    ChatSmsg { mode: Mode }
    DialogSmsg { r#type: DialogType }
    ConversationOption { kind: OptionKind }
    TradeStateSmsg { status: TradeStatus }
    ChunkDataSmsg { encoding: ChunkEncoding }
    ChunkDataSmsg { compression: ChunkCompression }
    ChunkPatchSmsg { encoding: ChunkPatchEncoding }
    WeatherSmsg { kind: WeatherKind }
    WeatherSmsg { forecast_kind: WeatherKind }
    ChunkGroundOverlaySmsg { encoding: ChunkGroundOverlayEncoding }
    GroundLayerCells { layer: GroundLayerId }
    GroundLayerCells { encoding: ChunkGroundLayerEncoding }
    ChunkGroundStampsSmsg { encoding: ChunkGroundStampEncoding }
}
