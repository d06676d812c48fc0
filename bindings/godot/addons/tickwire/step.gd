class_name TickwireStep
extends RefCounted
## One step of a node that moves by its owner's inputs.
##
## Such a node has properties of the mode [constant TickwireProperty.INPUT], and a method
## [code]_tickwire_step(step: TickwireStep)[/code] that changes its streamed properties. The server
## runs that for real. The owner runs it ahead, and again whenever the server has sent news, so it
## must keep no other state. If there is a [code]_tickwire_input()[/code], the owner calls that
## before it reads the inputs.

## The id of the entity whose step this is.
var entity: int
## The step's number, which is the same on both sides.
var number: int
## How long a step is, in seconds.
var interval: float
## Whether the input came. If it did not, the input properties are as they were.
var has_input: bool
## Whether a client has run this step before. Play a sound only if it has not.
var is_replay: bool
## Whether this is the real step, and no prediction.
var is_server: bool

var _player: TickwireEntity
var _session: TickwireSession


func _init(player: TickwireEntity, facts: Dictionary, has_come: bool) -> void:
	_player = player
	_session = player.session
	entity = player.id
	number = facts["number"]
	interval = facts["interval"]
	is_replay = facts["is_replay"]
	has_input = has_come
	is_server = _session.own_peer == 1


## The ids of all entities of a kind.
func entities(kind: String) -> PackedInt32Array:
	_session.scene.take_error()
	return _checked(_session.scene.entities(kind), 'kind "%s"' % kind)


## The ids of this entity's children of a kind, such as its rockets.
func children(kind: String) -> PackedInt32Array:
	_session.scene.take_error()
	return _checked(_session.scene.children(kind), 'kind "%s"' % kind)


## A property of any entity, as of this step. A client's node shows the past instead.
func get_value(of: int, property: String) -> Variant:
	return _checked(_session.scene.get_value(of, property), 'property "%s"' % property)


## Writes a streamed property of any entity. A client predicts it from then on.
func set_value(of: int, property: String, value: Variant) -> void:
	if not _session.scene.set_value(of, property, value):
		_player.complain('property "%s"' % property, _session.scene.take_error())
	elif _session.entities.has(of) and (is_server or of == entity):
		_session.entities[of].values().apply({property: value})


## Adds a child of this entity from a spawner's scene, and gives its id. The owner sees it at once.
## A property that is not in [param values] is as the scene has it.
func spawn(kind: String, values: Dictionary = {}) -> int:
	_session.scene.take_error()
	return _checked(_session.spawn_in_step(_player, kind, values), 'kind "%s"' % kind)


## Removes an entity and its descendants.
func despawn(id: int) -> void:
	if _session.scene.despawn(id):
		_session.has_orphans = true
	else:
		_player.complain("despawn", _session.scene.take_error())


func _checked(outcome: Variant, subject: String) -> Variant:
	var why: String = _session.scene.take_error()
	if why:
		_player.complain(subject, why)
	return outcome
