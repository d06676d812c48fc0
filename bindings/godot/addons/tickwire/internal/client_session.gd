class_name TickwireClientSession
extends TickwireSession
## A client. Its nodes follow the scene as it is to be drawn.
##
## Events wait for the drawn time, and so keep spawns, changes and calls in order. But what a step
## predicts has no events, so each frame also holds the nodes against the list of drawn entities.

## The kinds that it has warned of, as a set.
var _unplaced: Dictionary[String, bool] = {}


func on_frame() -> void:
	_follow_events()
	while scene.poll_step():
		for entity: TickwireEntity in entities.values():
			if (
				entity.id
				and entity.values().carrier
				and entity.owner == own_peer
				and entity.root.can_process()
			):
				TickwirePlaying.play(entity)
	_follow_drawn()
	for entity: TickwireEntity in entities.values():
		if entity.id and entity.root.can_process():
			entity.values().draw()


func on_physics_tick() -> void:
	_follow_events()
	_begin_tick()
	for entity: TickwireEntity in entities.values():
		if entity.root.can_process():
			entity.values().push()
	scene.flush()


func spawn(_entity: TickwireEntity) -> void:
	pass


func on_exited(entity: TickwireEntity) -> void:
	entity.unbind()


func close() -> void:
	for entity: TickwireEntity in entities.values():
		if entity.spawner:
			entity.root.process_mode = Node.PROCESS_MODE_DISABLED
			entity.root.queue_free()
		else:
			entity.root.set_multiplayer_authority(1, false)
	super()


func _on_event(event: Dictionary) -> void:
	var entity: TickwireEntity = entities.get(event["entity"])
	match event["type"]:
		"Connected":
			own_peer = event["peer"]
			peers = [1]
			api.peer_connected.emit(1)
			api.connected_to_server.emit()
		"Spawned" when not entity:
			_place(event)
		"Despawned", "Withdrawn" when entity:
			_remove(entity)
		"Changed", "Corrected", "Granted", "Revoked" when entity:
			entity.values().on_changed(event["name"], event["value"])
		"OwnerChanged" when entity:
			entity.owner = event["peer"]
			entity.root.set_multiplayer_authority(entity.owner)
		"Matched" when entities.has(event["predicted"]):
			var predicted: TickwireEntity = entities[event["predicted"]]
			predicted.unbind()
			predicted.bind(self, event["entity"], own_peer)
		"Suspended":
			is_suspended = true
			suspended.emit(1, event["reason"])
		"Resumed":
			is_suspended = false
			resumed.emit(1)
		"Disconnected":
			close()
			(api.server_disconnected if own_peer else api.connection_failed).emit()
			disconnected.emit(1, event["reason"])


func _follow_drawn() -> void:
	var drawn: PackedInt32Array = scene.drawn()
	var missing: PackedInt32Array = []
	for id: int in drawn:
		if not entities.has(id):
			missing.append(id)
	if drawn.size() - missing.size() < entities.size():
		for entity: TickwireEntity in entities.values():
			var place: int = drawn.bsearch(entity.id)
			if entity.id and (place == drawn.size() or drawn[place] != entity.id):
				_remove(entity)
	if missing:
		for event: Dictionary in scene.drawn_spawns(missing):
			_place(event)


## Finds or makes an entity's node. If it has no place yet, each frame tries again.
func _place(event: Dictionary) -> void:
	var kind: String = event["kind"]
	var values: Dictionary = event["value"]
	var path: String = str(values.get(TickwireKinds.NODE_PATH, ""))
	var folder: Node = null
	if path:
		var parent: TickwireEntity = entities.get(event["parent"])
		if (event["parent"] and not parent) or path.is_absolute_path() or ".." in path:
			return
		var base: Node = parent.root if parent else api.root
		var present: Node = base.get_node_or_null(path)
		var waiting: TickwireEntity = TickwireEntity.find_for(present) if present else null
		if waiting and not waiting.spawner and waiting.id == 0 and waiting.kind() == kind:
			_take_over(waiting, event)
			return
		folder = base.get_node_or_null(path.get_base_dir()) if "/" in path else base
	var spawner: TickwireSpawner = api.spawner_of(kind, folder) if folder or not path else null
	if spawner:
		_instantiate(spawner, event, path.get_file())
	elif not _unplaced.has(kind):
		_unplaced[kind] = true
		var where: String = "%s: the server has a %s at %s" % [api.root.get_path(), kind, path]
		push_warning("Tickwire: %s, for which there is neither a node nor a spawner" % where)


## A node that no spawner made stays, and waits for its entity to come back into view.
func _remove(entity: TickwireEntity) -> void:
	entity.unbind()
	if is_instance_valid(entity.spawner):
		entity.spawner.despawned.emit(entity.root)
		entity.root.get_parent().remove_child(entity.root)
		entity.root.queue_free()
