@abstract class_name TickwireSession
extends RefCounted
## One session, and what its server and its clients do alike.

signal disconnected(peer: int, reason: String)
signal suspended(peer: int, reason: String)
signal resumed(peer: int)

## In microseconds. Physics that is further behind than this has dropped ticks.
const _MAX_LAG: int = 100_000

var scene: TickwireScene
var api: TickwireApi
## It is 0 while a client connects.
var own_peer: int = 0
var peers: PackedInt32Array = []
var entities: Dictionary[int, TickwireEntity] = {}
var replies: Dictionary[int, TickwireReply] = {}
## The time that was being drawn by the player whose step or call is running, or 0.
var view: int = 0
var is_in_step: bool = false
## Whether this is a client that cannot send until it has resumed.
var is_suspended: bool = false
## Whether the scene may have lost entities whose nodes are still there.
var has_orphans: bool = false

var _tick_time: float = 0.0


func _init(opened: TickwireScene, of: TickwireApi) -> void:
	scene = opened
	api = of


@abstract func on_frame() -> void

@abstract func on_physics_tick() -> void

## Gives an id to an entity that is waiting for one, if this side can.
@abstract func spawn(entity: TickwireEntity) -> void

## The entity's node has left the tree.
@abstract func on_exited(entity: TickwireEntity) -> void

@abstract func _on_event(event: Dictionary) -> void


func close() -> void:
	api.session = null
	scene.close()
	for entity: TickwireEntity in entities.values():
		entity.unbind()
	for reply: TickwireReply in replies.values():
		reply.finish(null, "the connection ended")


func spawn_in_step(player: TickwireEntity, kind: String, values: Dictionary) -> int:
	var spawner: TickwireSpawner = api.spawner_of(kind)
	if not spawner:
		player.complain('kind "%s"' % kind, "no spawner lists a scene of that kind")
		return 0
	var all: Dictionary = values.merged(spawner.defaults_of(kind))
	if scene.properties(kind).has(TickwireKinds.NODE_PATH):
		all[TickwireKinds.NODE_PATH] = ""
	var id: int = scene.spawn(kind, all, 0, player.id, false)
	if id and own_peer == 1:
		_instantiate(spawner, {"kind": kind, "entity": id, "peer": player.owner, "value": all}, "")
	return id


func _follow_events() -> void:
	scene.poll()
	var event: Dictionary = scene.poll_event()
	while event:
		var entity: TickwireEntity = entities.get(event["entity"])
		var request: int = event["request"]
		if event["type"] == "Call" and entity:
			view = event["view"]
			entity.rpcs().receive(event)
			view = 0
		elif event["type"] == "Reply" and replies.has(request):
			var reply: TickwireReply = replies[request]
			replies.erase(request)
			if event["reason"] == null:
				reply.finish(event["value"], "")
			else:
				reply.finish(null, event["reason"] if event["reason"] else "it failed")
		else:
			_on_event(event)
		event = scene.poll_event()


## Godot runs its physics ticks in bursts, one in each frame. Values that carried those times would
## be drawn unevenly, so each tick is dated one interval after the last, and kept near the clock.
func _begin_tick() -> void:
	var now: int = scene.now()
	_tick_time += 1e6 / Engine.physics_ticks_per_second
	var lag: float = now - _tick_time
	_tick_time += lag if lag < 0 or lag > _MAX_LAG else lag / 100
	scene.step(int(_tick_time))


func _instantiate(spawner: TickwireSpawner, event: Dictionary, node_name: String) -> void:
	var kind: String = event["kind"]
	var node: Node = spawner.scene_of(kind).instantiate()
	node.name = node_name if node_name else "%s%d" % [kind, event["entity"]]
	var entity: TickwireEntity = TickwireEntity.find_for(node)
	entity.spawner = spawner
	_take_over(entity, event)
	spawner.get_node(spawner.spawn_path).add_child(node)
	spawner.spawned.emit(node)


func _take_over(entity: TickwireEntity, event: Dictionary) -> void:
	entity.root.set_multiplayer_authority(event["peer"])
	entity.values().apply(event["value"])
	entity.bind(self, event["entity"], event["peer"])
