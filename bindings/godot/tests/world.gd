extends Node
## One peer's whole game: a session, a spawner, and a door that is no spawn.

const Pawn = preload("pawn.gd")
const Car = preload("car.gd")
const OWNERS = {"authority": TickwireProperty.Authority.OWNER}

var net = Tickwire.new()
var spawner = TickwireSpawner.new()
var door = entity("Door", [property("rotation", TickwireProperty.Mode.STREAM, {"is_angle": true})])
var scenes = {}


static func property(path, mode = TickwireProperty.Mode.ON_CHANGE, options = {}):
	var made = TickwireProperty.new()
	made.path = path
	made.mode = mode
	for option in options:
		made.set(option, options[option])
	return made


static func entity(kind, properties, script = null):
	var node = Node2D.new()
	node.name = kind
	node.set_script(script)
	var synchronizer = TickwireSynchronizer.new()
	synchronizer.name = "Synchronizer"
	synchronizer.kind = kind
	synchronizer.properties.assign(properties)
	node.add_child(synchronizer)
	synchronizer.owner = node
	return node


func _init():
	var ranged = {"minimum": -1000, "maximum": 1000, "precision": 0.25}
	var pawn = [
		property("title", TickwireProperty.Mode.SPAWN),
		property("position", TickwireProperty.Mode.STREAM, ranged.merged(OWNERS)),
		property("health", TickwireProperty.Mode.ON_CHANGE, {"maximum": 255}),
		property("mood", TickwireProperty.Mode.ON_CHANGE, OWNERS),
		property("weapon", TickwireProperty.Mode.ON_CHANGE, OWNERS),
		property("spot", TickwireProperty.Mode.STREAM, ranged),
	]
	for path in ["bag", "notes", "tint", "facing", "cell", "scale:x"]:
		pawn.append(property(path))
	_list(entity("Pawn", pawn, Pawn))
	var inputs = [
		property("throttle", TickwireProperty.Mode.INPUT),
		property("fires", TickwireProperty.Mode.INPUT)
	]
	_list(entity("Car", inputs + [property("position", TickwireProperty.Mode.STREAM)], Car))
	_list(
		entity(
			"Shell", [property("position", TickwireProperty.Mode.STREAM, {"keep_history": true})]
		)
	)
	_list(entity("Tree", [property("position", TickwireProperty.Mode.STREAM, {"locate": true})]))
	_list(_tank())
	for child in [net, spawner, door]:
		add_child(child, true)


func spawn(kind, node_name, peer = 1):
	var node = scenes[kind].instantiate()
	node.name = node_name
	node.set_multiplayer_authority(peer)
	node.set("title", node_name)
	add_child(node)
	return node


static func _tank():
	var tank = entity("Tank", [property("Radio Mast:health")])
	var mast = Pawn.new()
	mast.name = "Radio Mast"
	for part in [mast, entity("Turret", [property("rotation")])]:
		tank.add_child(part)
		part.owner = tank
	tank.get_node("Turret/Synchronizer").owner = tank
	return tank


func _list(node):
	var scene = PackedScene.new()
	scene.pack(node)
	scenes[String(node.name)] = scene
	spawner.spawnable_scenes.append(scene)
	node.free()
