class_name TickwireRpcs
extends RefCounted
## An entity's RPCs: the @rpc methods of its root, and of the nodes under it that are no entity.
##
## Each is declared as going to the others, and `call_local` runs it here at once. So a call never
## comes back to its caller. One with a return type is a request, and goes to the server.

var _synchronizer: TickwireSynchronizer
## By their names in the schema.
var _methods: Dictionary[String, TickwireMethod] = {}


class TickwireMethod:
	var callable: Callable
	## What the annotation says.
	var config: Dictionary
	## As Object.get_method_list describes it.
	var signature: Dictionary

	func is_request() -> bool:
		return signature["return"]["type"] != TYPE_NIL

	func with_defaults(arguments: Array) -> Array:
		var defaults: Array = signature["default_args"]
		var declared: Array = signature["args"]
		var missing: int = declared.size() - arguments.size()
		return arguments + defaults.slice(-missing) if missing > 0 else arguments


func _init(synchronizer: TickwireSynchronizer, root: Node) -> void:
	_synchronizer = synchronizer
	_collect(root, root)


## Their part of a schema's text.
func declare() -> PackedStringArray:
	var texts: PackedStringArray = []
	for name: String in _methods:
		var method: TickwireMethod = _methods[name]
		var shapes: PackedStringArray = []
		for argument: Dictionary in method.signature["args"]:
			shapes.append(_shape_of(name, argument))
		var is_open: bool = method.config.get("rpc_mode") == MultiplayerAPI.RPC_MODE_ANY_PEER
		var parts: PackedStringArray = ["anyone" if is_open else "owner", "others"]
		parts.append("tuple(%s)" % ",".join(shapes))
		var transfer: Variant = method.config.get("transfer_mode")
		var is_reliable: bool = transfer != MultiplayerPeer.TRANSFER_MODE_UNRELIABLE
		if method.is_request():
			is_reliable = true
			parts[1] = "server"
			parts.append(_shape_of(name, method.signature["return"]))
		var delivery: String = "reliable" if is_reliable else "unreliable"
		texts.append("%s:%s(%s)" % [name, delivery, ",".join(parts)])
	return texts


## Takes the names of a server in Rust, whose RPC `FirstAid` is the method `first_aid`.
func adopt(names: PackedStringArray) -> void:
	for name: String in names:
		var own: String = name.to_snake_case()
		if not _methods.has(name) and _methods.has(own):
			_methods[name] = _methods[own]
			_methods.erase(own)


## Does what Node.rpc_id asks, where peer 0 is everyone.
func send(peer: int, callable: Callable, arguments: Array) -> Error:
	var entity: TickwireEntity = _synchronizer.as_entity()
	var name: String = _name_of(callable)
	if not name:
		return ERR_UNCONFIGURED
	var method: TickwireMethod = _methods[name]
	if method.is_request():
		_complain(name, "it has a return type, so call it with the synchronizer's request")
		return ERR_INVALID_PARAMETER
	var own_peer: int = entity.api.get_unique_id()
	if entity.api.session and peer != own_peer:
		var scene: TickwireScene = entity.api.session.scene
		if not scene.call_rpc(entity.settle(), peer, name, method.with_defaults(arguments)):
			_complain(name, scene.take_error())
			return FAILED
	# A call to oneself always runs, so the server reaches a bot as it does any other owner.
	if peer == own_peer or (peer == 0 and method.config.get("call_local", false)):
		_run(entity, own_peer, callable.callv.bind(arguments))
	return OK


## Sends a request, and gives its number, or 0 if that failed.
func request(callable: Callable, arguments: Array, timeout: float) -> int:
	var entity: TickwireEntity = _synchronizer.as_entity()
	var name: String = _name_of(callable)
	if not name:
		return 0
	var scene: TickwireScene = entity.api.session.scene
	var all: Array = _methods[name].with_defaults(arguments)
	var number: int = scene.request(entity.settle(), name, all, timeout)
	if number == 0:
		_complain(name, scene.take_error())
	return number


## Runs a call that has come. A client passes over one that only the server declares.
func receive(event: Dictionary) -> void:
	var entity: TickwireEntity = _synchronizer.as_entity()
	var method: TickwireMethod = _methods.get(event["name"])
	if method and method.callable.is_valid():
		_run(entity, event["peer"], _answer.bind(entity.session.scene, method.callable, event))
	elif event["request"]:
		entity.session.scene.reply_error(event["request"], "the node has no such method")


func _run(entity: TickwireEntity, sender: int, action: Callable) -> void:
	var outer: int = entity.api.sender
	entity.api.sender = sender
	action.call()
	entity.api.sender = outer


func _answer(scene: TickwireScene, callable: Callable, event: Dictionary) -> void:
	var result: Variant = await callable.callv(event["value"])
	var number: int = event["request"]
	if number and not scene.reply(number, result):
		var why: String = scene.take_error()
		# If this fails too, the caller has left, which is nobody's mistake.
		if scene.reply_error(number, "the method failed"):
			_complain(event["name"], why)


func _collect(root: Node, node: Node) -> void:
	var script: Script = node.get_script()
	var configs: Dictionary = script.get_rpc_config() if script else {}
	if configs:
		for signature: Dictionary in script.get_script_method_list():
			var own: StringName = signature["name"]
			var name: String = TickwireShapes.to_name("%s:%s" % [root.get_path_to(node), own])
			if configs.has(own) and not _methods.has(name):
				var method: TickwireMethod = TickwireMethod.new()
				method.callable = Callable(node, own)
				method.config = configs[own]
				method.signature = signature
				_methods[name] = method
	for child: Node in node.get_children():
		if not TickwireEntity.find_for(child):
			_collect(root, child)


func _name_of(callable: Callable) -> String:
	for name: String in _methods:
		var known: Callable = _methods[name].callable
		if (
			known.get_object() == callable.get_object()
			and known.get_method() == callable.get_method()
		):
			return name
	_complain(callable.get_method(), "it is no @rpc method of this node, or of one under it")
	return ""


func _shape_of(name: String, argument: Dictionary) -> String:
	var type: int = argument["type"]
	if type in TickwireShapes.UNSENDABLE:
		_complain(name, "a value of the type %s cannot be sent" % type_string(type))
	return TickwireShapes.of_type(type)


func _complain(name: String, why: String) -> void:
	_synchronizer.as_entity().complain('RPC "%s"' % name, why.trim_prefix('"%s": ' % name))
