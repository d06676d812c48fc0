extends Node
## The server or one client. Its set-up is `tickwire`, or the name of one of ENet's compressions.

const Player = preload("player.gd")
const World = preload("../world.gd")
const COMPRESSIONS = {
	"none": ENetConnection.COMPRESS_NONE,
	"range": ENetConnection.COMPRESS_RANGE_CODER,
	"fastlz": ENetConnection.COMPRESS_FASTLZ,
	"zlib": ENetConnection.COMPRESS_ZLIB,
	"zstd": ENetConnection.COMPRESS_ZSTD,
}

var number = 0
var net

var _setup
var _scene = PackedScene.new()


func _init(setup):
	_setup = setup
	var player = Player.new()
	if setup == "tickwire":
		_set_up_tickwire(player)
	else:
		_set_up_godot(player)
	for child in player.get_children():
		child.owner = player
	_scene.pack(player)
	player.free()


func _enter_tree():
	if _setup != "tickwire":
		var api = SceneMultiplayer.new()
		api.server_relay = false
		get_tree().set_multiplayer(api, get_path())


## Gives what a client needs to join.
func listen():
	multiplayer.peer_connected.connect(_on_peer_connected)
	if _setup == "tickwire":
		net.listen("127.0.0.1:0")
		return [net.get_local_port(), net.get_fingerprint()]
	var enet = ENetMultiplayerPeer.new()
	enet.set_bind_ip("127.0.0.1")
	enet.create_server(0)
	_use(enet)
	return [enet.host.get_local_port(), "none"]


func join(port, fingerprint):
	if _setup == "tickwire":
		# Above the frame rate, so that a frame that comes a little early still sends, as on ENet.
		net.send_rate = 125
		net.connect_to_server("127.0.0.1:%d" % port, fingerprint)
		return
	var enet = ENetMultiplayerPeer.new()
	enet.create_client("127.0.0.1", port)
	_use(enet)


func players():
	return get_children().filter(func(child): return child is Player)


func _on_peer_connected(peer):
	if _setup == "tickwire":
		add_child(_make(peer))
	else:
		# A busy machine must not make ENet drop updates, which would look like a saving.
		multiplayer.multiplayer_peer.get_peer(peer).throttle_configure(5000, 32, 0)
		net.spawn(peer)


func _make(peer):
	var player = _scene.instantiate()
	player.name = str(peer)
	return player


func _use(enet):
	enet.host.compress(COMPRESSIONS[_setup])
	multiplayer.multiplayer_peer = enet


func _set_up_tickwire(player):
	var synchronizer = TickwireSynchronizer.new()
	synchronizer.kind = "Player"
	for each in [["position", 128, Player.PRECISION], ["look", 1, Player.LOOK_PRECISION]]:
		var options = {"minimum": -each[1], "maximum": each[1], "precision": each[2]}
		options.merge(World.OWNERS)
		synchronizer.properties.append(
			World.property(each[0], TickwireProperty.Mode.STREAM, options)
		)
	player.add_child(synchronizer, true)
	net = Tickwire.new()
	net.send_rate = 100
	var spawner = TickwireSpawner.new()
	spawner.spawnable_scenes.append(_scene)
	add_child(net)
	add_child(spawner)


func _set_up_godot(player):
	# The last has no properties. Without it, a player would not be spawned for its own client.
	for title in ["Upstream", "Downstream", "Presence"]:
		var synchronizer = MultiplayerSynchronizer.new()
		synchronizer.name = title
		synchronizer.public_visibility = title != "Upstream"
		synchronizer.replication_config = SceneReplicationConfig.new()
		for path in [] if title == "Presence" else [".:position", ".:look"]:
			synchronizer.replication_config.add_property(path)
		player.add_child(synchronizer)
	net = MultiplayerSpawner.new()
	net.name = "Spawner"
	net.spawn_path = ".."
	net.spawn_function = _make
	add_child(net)
