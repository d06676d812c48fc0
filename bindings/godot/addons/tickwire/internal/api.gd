class_name TickwireApi
extends MultiplayerAPIExtension
## The `multiplayer` of the nodes under a Tickwire node. It lasts from one session to the next.

var root: Node
## The session, or null while there is none. The game is then its own server, as in Godot.
var session: TickwireSession
var spawners: Array[TickwireSpawner] = []
## Those in the tree that have no id yet, as a set.
var waiting: Dictionary[TickwireEntity, bool] = {}
## Who made the call that is running, or 0.
var sender: int = 0

var _stand_in: MultiplayerPeer = OfflineMultiplayerPeer.new()


func add(entity: TickwireEntity) -> void:
	entity.api = self
	if entity.id == 0:
		waiting[entity] = true


## A spawner of this kind, whose nodes go under `parent` if that is given.
func spawner_of(kind: String, parent: Node = null) -> TickwireSpawner:
	for spawner: TickwireSpawner in spawners:
		if spawner.scene_of(kind) and parent in [null, spawner.get_node(spawner.spawn_path)]:
			return spawner
	return null


func _rpc(peer: int, object: Object, method: StringName, args: Array) -> Error:
	var node: Node = object as Node
	var entity: TickwireEntity = TickwireEntity.around(node)
	if not entity:
		var why: String = "neither this node nor one above it has a TickwireSynchronizer"
		push_error('Tickwire: %s, RPC "%s": %s' % [node.get_path(), method, why])
		return ERR_UNCONFIGURED
	add(entity)
	return entity.rpcs().send(peer, Callable(node, method), args)


func _get_unique_id() -> int:
	return session.own_peer if session else 1


func _get_peer_ids() -> PackedInt32Array:
	return session.peers if session else PackedInt32Array()


func _get_remote_sender_id() -> int:
	return sender


func _get_multiplayer_peer() -> MultiplayerPeer:
	return _stand_in


func _set_multiplayer_peer(_peer: MultiplayerPeer) -> void:
	push_error("Tickwire: use the Tickwire node's listen, connect_to_server and close instead")


func _object_configuration_add(_object: Object, configuration: Variant) -> Error:
	if configuration is Node:
		var node: Node = configuration
		var wanted: String = node.get_class().replace("Multiplayer", "Tickwire")
		push_error("Tickwire: %s does nothing here. Use a %s" % [node.get_path(), wanted])
	return OK


func _object_configuration_remove(_object: Object, _configuration: Variant) -> Error:
	return OK


func _poll() -> Error:
	return OK
