class_name TickwireServerSession
extends TickwireSession
## The server. Its nodes are the truth, and the scene follows them.

signal hello(peer: int, credentials: PackedByteArray)


func _init(opened: TickwireScene, of: TickwireApi) -> void:
	super(opened, of)
	own_peer = 1


func on_frame() -> void:
	_follow_events()


func on_physics_tick() -> void:
	_follow_events()
	_begin_tick()
	for entity: TickwireEntity in api.waiting.keys():
		entity.spawned_id()
	for entity: TickwireEntity in entities.values():
		_free_orphans()
		if entity.id:
			entity.values().push()
			_follow_authority(entity)
		if entity.id and entity.values().carrier and entity.root.can_process():
			TickwirePlaying.play(entity)
	_free_orphans()
	scene.flush()


func spawn(entity: TickwireEntity) -> void:
	api.waiting.erase(entity)
	if not entity.is_primary() or entity.root.is_queued_for_deletion():
		return
	var parent: TickwireEntity = (
		null if entity.root == api.root else TickwireEntity.around(entity.root.get_parent())
	)
	if parent:
		api.add(parent)
		if parent.spawned_id() == 0:
			return
		for field: TickwireField in entity.values().fields.values():
			if field.declaration.locate:
				var why: String = "it cannot locate a node that is under another synchronized one"
				entity.values().complain(field, why)
	var values: Dictionary = entity.values().read()
	values[TickwireKinds.NODE_PATH] = str(
		(parent.root if parent else api.root).get_path_to(entity.root)
	)
	var owner: int = entity.root.get_multiplayer_authority()
	var is_hidden: bool = not entity.synchronizer.public_visibility
	var id: int = scene.spawn(entity.kind(), values, owner, parent.id if parent else 0, is_hidden)
	if id:
		entity.bind(self, id, owner)
	elif scene.properties(entity.kind()).is_empty():
		var why: String = "list its scene in a spawner, or in the Tickwire node's later_scenes"
		entity.complain('kind "%s"' % entity.kind(), why)
	else:
		entity.complain("its spawn", scene.take_error())


func on_exited(entity: TickwireEntity) -> void:
	scene.despawn(entity.id)
	entity.unbind()
	has_orphans = true


func close() -> void:
	super()
	for entity: TickwireEntity in api.waiting:
		if entity.root.get_multiplayer_authority() != 1:
			_disown(entity)


func _on_event(event: Dictionary) -> void:
	var peer: int = event["peer"]
	var entity: TickwireEntity = entities.get(event["entity"])
	match event["type"]:
		"Hello":
			hello.emit(peer, event["value"])
			if scene.accept(peer):
				peers.append(peer)
				api.peer_connected.emit(peer)
		"Changed" when entity:
			entity.values().on_changed(event["name"], event["value"])
		"Despawned" when entity:
			_free(entity)
		"Suspended":
			suspended.emit(peer, event["reason"])
		"Resumed":
			resumed.emit(peer)
		"Disconnected":
			_on_left(peer, event["reason"])


## Does for a node that is not in the scene what the scene does when its owner leaves.
func _disown(entity: TickwireEntity) -> void:
	if entity.id == 0 and api.spawner_of(entity.kind()) and not entity.synchronizer.outlives_owner:
		entity.root.queue_free()
	else:
		entity.owner = 1
		entity.root.set_multiplayer_authority(1)


func _on_left(peer: int, reason: String) -> void:
	for entity: TickwireEntity in entities.values() + api.waiting.keys():
		if entity.root.get_multiplayer_authority() == peer:
			_disown(entity)
	if peer in peers:
		peers.erase(peer)
		api.peer_disconnected.emit(peer)
	disconnected.emit(peer, reason)


func _follow_authority(entity: TickwireEntity) -> void:
	var wanted: int = entity.root.get_multiplayer_authority()
	if wanted == entity.owner:
		return
	if scene.set_owner(entity.id, wanted):
		entity.owner = wanted
	else:
		entity.complain("multiplayer authority %d" % wanted, scene.take_error())


## A despawn takes an entity's children with it, wherever their nodes are.
func _free_orphans() -> void:
	if not has_orphans:
		return
	has_orphans = false
	for entity: TickwireEntity in entities.values():
		if scene.owner(entity.id) == 0:
			_free(entity)


func _free(entity: TickwireEntity) -> void:
	entity.root.queue_free()
	entity.unbind()
