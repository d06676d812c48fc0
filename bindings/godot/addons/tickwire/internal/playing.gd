class_name TickwirePlaying
extends RefCounted
## Runs a node's step function.
##
## The scene holds the true state, and on a client the node shows something else. So before each
## step the node is given that step's state and inputs. Afterwards, what it changed is taken back.


## Plays the step that the scene has begun.
static func play(entity: TickwireEntity) -> void:
	if not entity.root.has_method(&"_tickwire_step"):
		var first: TickwireField = entity.values().inputs.values()[0]
		entity.values().complain(first, "it is an input, but the node has no method _tickwire_step")
		return
	var session: TickwireSession = entity.session
	var input: Variant = _read_input(entity) if entity.owner == session.own_peer else null
	session.is_in_step = true
	if not session.scene.play(entity.id, entity.values().carrier, input, _run.bind(entity)):
		entity.complain("its inputs", session.scene.take_error())
	session.is_in_step = false
	session.view = 0
	if input != null:
		_write_input(entity, input)


static func _run(facts: Dictionary, input: Variant, entity: TickwireEntity) -> void:
	var session: TickwireSession = entity.session
	if not session:
		return
	var state: Array[TickwireField] = entity.values().predicted()
	for field: TickwireField in state:
		var value: Variant = session.scene.get_value(entity.id, field.name)
		entity.values().write(field, value)
		if field.name == entity.values().carrier:
			# This keeps it predicted while the player stands still.
			session.scene.set_value(entity.id, field.name, value)
	if input != null:
		_write_input(entity, input)
	session.view = facts["view"]
	entity.root.call(&"_tickwire_step", TickwireStep.new(entity, facts, input != null))
	for field: TickwireField in state:
		if entity.session and field.is_changed():
			entity.values().send(field)


static func _read_input(entity: TickwireEntity) -> Dictionary:
	if entity.root.has_method(&"_tickwire_input"):
		entity.root.call(&"_tickwire_input")
	var input: Dictionary = {}
	for field: TickwireField in entity.values().inputs.values():
		input[field.name] = field.read()
	return input


static func _write_input(entity: TickwireEntity, input: Dictionary) -> void:
	for field: TickwireField in entity.values().inputs.values():
		entity.values().write(field, input.get(field.name, field.read()))
