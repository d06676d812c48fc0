class_name TickwireEntity
extends RefCounted
## What a synchronizer keeps about its node: who it is in the session, its values and its RPCs.

const _META: StringName = &"_tickwire_synchronizer"

var synchronizer: TickwireSynchronizer
var root: Node
var api: TickwireApi
## The session that it is in, and its id there. Until then they are null and 0.
var session: TickwireSession
var id: int = 0
var owner: int = 1
## On a client, the spawner that made it, if one did.
var spawner: TickwireSpawner
## How many mistakes it has found.
var mistakes: int = 0

## What it has complained of, as a set, so that a mistake in each frame is reported once.
var _complaints: Dictionary[String, bool] = {}
var _values: TickwireValues
var _rpcs: TickwireRpcs


func _init(of: TickwireSynchronizer) -> void:
	synchronizer = of
	root = of.get_node_or_null(of.root_path)
	if not root:
		root = of
		complain('property "root_path"', "there is no such node")


## The entity whose root this is. It also works outside the tree.
static func find_for(node: Node) -> TickwireEntity:
	if node.has_meta(_META):
		var known: TickwireSynchronizer = node.get_meta(_META)
		return known.as_entity()
	for each: TickwireSynchronizer in node.find_children("*", "TickwireSynchronizer", true, false):
		if each.get_node_or_null(each.root_path) == node:
			return each.as_entity()
	return null


## The nearest entity whose root is this node or above it.
static func around(node: Node) -> TickwireEntity:
	while node and not node.has_meta(_META):
		node = node.get_parent()
	return find_for(node) if node else null


func kind() -> String:
	if synchronizer.kind:
		return synchronizer.kind
	var file: String = root.scene_file_path.get_file().get_basename()
	return TickwireShapes.to_name(file.to_pascal_case() if file else String(root.name))


func values() -> TickwireValues:
	if not _values:
		_values = TickwireValues.new(synchronizer)
	return _values


func rpcs() -> TickwireRpcs:
	if not _rpcs:
		_rpcs = TickwireRpcs.new(synchronizer, root)
	return _rpcs


func on_entered() -> void:
	# A duplicate has its original's metadata.
	if root.has_meta(_META) and find_for(root).root == root:
		var why: String = "the node has another synchronizer, and one is enough"
		complain("synchronizer %s" % synchronizer.name, why)
	else:
		root.set_meta(_META, synchronizer)


func on_exited() -> void:
	if is_primary():
		root.remove_meta(_META)
	if session:
		session.on_exited(self)
	if api:
		api.waiting.erase(self)
	api = null


func is_primary() -> bool:
	return root.has_meta(_META) and root.get_meta(_META) == synchronizer


func bind(to: TickwireSession, new_id: int, new_owner: int) -> void:
	session = to
	id = new_id
	owner = new_owner
	session.entities[id] = self
	session.api.waiting.erase(self)
	values().adopt(session.scene.properties(kind()))
	rpcs().adopt(session.scene.rpcs(kind()))


func unbind() -> void:
	session.entities.erase(id)
	session = null
	id = 0
	if api:
		api.add(self)


## Its id. On the server it is spawned now, if it has been waiting for the next tick.
func spawned_id() -> int:
	if id == 0 and api and api.session:
		api.session.spawn(self)
	return id


## As spawned_id, after pushing its values, so that they arrive before a call that follows.
func settle() -> int:
	if spawned_id() and not session.is_in_step:
		values().push()
	return id


func set_visible(peer: int, is_visible: bool) -> void:
	if id and not session.scene.set_visible(id, peer, is_visible):
		complain("visibility", session.scene.take_error())


func request(method: Callable, arguments: Array, timeout: float) -> TickwireReply:
	var reply: TickwireReply = TickwireReply.new()
	var number: int = rpcs().request(method, arguments, timeout) if spawned_id() else 0
	if number:
		session.replies[number] = reply
	else:
		reply.finish(null, "the request could not be sent" if id else "there is no session")
	return reply


func complain(subject: String, why: String) -> void:
	var where: String = str(root.get_path()) if root.is_inside_tree() else root.scene_file_path
	var text: String = "Tickwire: %s, %s: %s" % [where if where else str(root.name), subject, why]
	mistakes += 1
	if not _complaints.has(text):
		_complaints[text] = true
		push_error(text)
