class_name TickwireValues
extends RefCounted
## An entity's properties, and their copying between its node and the scene.
##
## Nothing watches a node. Each physics tick pushes the properties that this peer writes, and the
## scene sends only what has changed.

## The properties that are state, by their names in the schema.
var fields: Dictionary[String, TickwireField] = {}
var inputs: Dictionary[String, TickwireField] = {}
## The property that has the inputs in the schema.
var carrier: String = ""
## Whether any property had to be left out.
var is_misdeclared: bool = false

var _synchronizer: TickwireSynchronizer
var _entity: TickwireEntity:
	get:
		return _synchronizer.as_entity()
## Those of `fields` that can change, and that the server also has.
var _shared: Array[TickwireField] = []


func _init(synchronizer: TickwireSynchronizer) -> void:
	_synchronizer = synchronizer
	for property: TickwireProperty in synchronizer.properties:
		if not property:
			continue
		var field: TickwireField = TickwireField.new(property, _entity.root)
		var group: Dictionary = inputs if property.mode == TickwireProperty.Mode.INPUT else fields
		var mistake: String = "it is listed twice" if group.has(field.name) else field.mistake()
		if mistake:
			is_misdeclared = true
			complain(field, mistake)
		else:
			group[field.name] = field


## Learns how the server has declared them.
func adopt(declared: Dictionary) -> void:
	_shared.clear()
	for name: String in declared:
		if declared[name]["has_input"] and inputs:
			carrier = name
	for field: TickwireField in fields.values():
		if not declared.has(field.name):
			complain(field, "the server's kind %s has no such property" % _entity.kind())
		elif field.declaration.mode != TickwireProperty.Mode.SPAWN:
			field.is_streamed = declared[field.name]["is_streamed"]
			field.remember()
			_shared.append(field)


func read() -> Dictionary:
	var values: Dictionary = {}
	for field: TickwireField in fields.values():
		values[field.name] = field.read()
	return values


func apply(values: Dictionary) -> void:
	for name: String in values:
		if fields.has(name):
			write(fields[name], values[name])


func write(field: TickwireField, value: Variant) -> void:
	var mistake: String = field.write(value)
	if mistake:
		complain(field, mistake)


func on_changed(name: String, value: Variant) -> void:
	if fields.has(name):
		write(fields[name], value)
		_synchronizer.changed.emit(fields[name].declaration.path)


func push() -> void:
	var entity: TickwireEntity = _entity
	if entity.session.is_suspended:
		return
	for field: TickwireField in _shared:
		if _is_ours(entity, field):
			send(field)
		elif OS.is_debug_build() and field.is_tampered_with() and not _was_ours(entity, field):
			var peer: int = entity.session.own_peer
			complain(field, "it was changed by peer %d, which has no authority" % peer)


func send(field: TickwireField) -> void:
	var entity: TickwireEntity = _entity
	field.remember()
	if not entity.session.scene.set_value(entity.id, field.name, field.last):
		complain(field, entity.session.scene.take_error())
	elif OS.is_debug_build() and field.is_out_of_range():
		complain(field, "it is outside its range, so the others see it clamped")


func draw() -> void:
	var entity: TickwireEntity = _entity
	for field: TickwireField in _shared:
		# A setter may have ended the session.
		if field.is_streamed and entity.session and not _is_ours(entity, field):
			var value: Variant = entity.session.scene.draw(entity.id, field.name)
			if value != null or not entity.session.scene.take_error():
				write(field, value)


## The streamed properties that the server writes, which are what a step moves.
func predicted() -> Array[TickwireField]:
	return _shared.filter(
		func(field: TickwireField) -> bool: return field.is_streamed and not field.is_owners()
	)


func overwrite(path: String, is_teleport: bool) -> void:
	var field: TickwireField = _field_at(path)
	if field and _entity.spawned_id():
		field.remember()
		var scene: TickwireScene = _entity.session.scene
		var method: Callable = scene.teleport if is_teleport else scene.correct
		if not method.call(_entity.id, field.name, field.last):
			complain(field, scene.take_error())


func rewind(path: String) -> Variant:
	var field: TickwireField = _field_at(path)
	var session: TickwireSession = _entity.session
	if not field:
		return null
	if not field.declaration.keep_history:
		complain(field, "it cannot be rewound without keep_history")
	elif session and session.own_peer != 1:
		complain(field, "only the server can rewind it")
	elif session and session.view:
		var past: Variant = session.scene.rewind(session.view, _entity.id, field.name)
		if not session.scene.take_error():
			return past
	return field.read()


func complain(field: TickwireField, why: String) -> void:
	var unnamed: String = why.trim_prefix('"%s": ' % field.name)
	_entity.complain('property "%s"' % field.declaration.path, unnamed)


func _field_at(path: String) -> TickwireField:
	for field: TickwireField in fields.values():
		if path in [field.declaration.path, field.name]:
			return field
	_entity.complain('property "%s"' % path, "its synchronizer does not list it")
	return null


static func _is_ours(entity: TickwireEntity, field: TickwireField) -> bool:
	var session: TickwireSession = entity.session
	if session.own_peer == 1:
		return entity.owner == 1 or not field.is_owners()
	return entity.owner == session.own_peer and session.scene.has_authority(entity.id, field.name)


## The scene knows of a handover before the node is told.
static func _was_ours(entity: TickwireEntity, field: TickwireField) -> bool:
	return entity.owner == entity.session.own_peer and field.is_owners()
