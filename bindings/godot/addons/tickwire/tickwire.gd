class_name Tickwire
extends Node
## The server or a client of a game.
##
## It becomes the [member Node.multiplayer] of the nodes under [member root_path]. So
## [annotation @GDScript.@rpc], [method Node.is_multiplayer_authority] and the signals of
## [MultiplayerAPI] work as usual, and the server is peer 1.

## On the server, a client asks to join. It gets in unless a handler calls [method kick].
signal hello(peer: int, credentials: PackedByteArray)
## On the server, a client is gone. On a client, the session is over, and [param peer] is 1.
signal disconnected(peer: int, reason: String)
## A connection has broken, and its client is dialling again. Its nodes stay as they are. This needs
## the setting [code]resume[/code] on both sides. On a client, [param peer] is 1.
signal suspended(peer: int, reason: String)
## A suspended client is back, with its peer id and its nodes.
signal resumed(peer: int)

## Beyond the priorities that a game is likely to use.
const _PRIORITY: int = 1 << 20

## The node whose descendants take part.
@export_node_path var root_path: NodePath = ^".."
## Scenes with synchronizers that the game adds after [method listen], and that no spawner lists.
@export var later_scenes: Array[PackedScene] = []
## How many times a second streamed properties go out, at most once in each physics tick.
@export_range(1, 240) var send_rate: int = 30
## More settings for [method listen], by name, such as [code]max_clients[/code].
@export var server_settings: Dictionary[String, Variant] = {}
## More settings for [method connect_to_server], by name, such as [code]extrapolation[/code].
@export var client_settings: Dictionary[String, Variant] = {}

var _api: TickwireApi = TickwireApi.new()
var _branch: NodePath


func _enter_tree() -> void:
	# Others are drawn before the game's frame, and its own values are read after its physics.
	process_priority = -_PRIORITY
	process_physics_priority = _PRIORITY
	process_mode = PROCESS_MODE_ALWAYS
	_api.root = get_node(root_path)
	_branch = _api.root.get_path()
	get_tree().set_multiplayer(_api, _branch)


func _exit_tree() -> void:
	close()
	get_tree().set_multiplayer(null, _branch)


func _process(_delta: float) -> void:
	var session: TickwireSession = _api.session
	if session:
		session.on_frame()
		session.scene.flush.call_deferred()


func _physics_process(_delta: float) -> void:
	var session: TickwireSession = _api.session
	if session:
		session.on_physics_tick()


## Starts a server. Port 0 picks a free one.
func listen(address: String = "[::]:7440") -> Error:
	close()
	var kinds: TickwireKinds = TickwireKinds.new()
	if not kinds.declare_game(_api.root, later_scenes):
		return ERR_INVALID_DECLARATION
	var settings: Dictionary = _settings(server_settings)
	settings["step_interval"] = 1.0 / Engine.physics_ticks_per_second
	var scene: TickwireScene = TickwireScene.new()
	if not scene.listen(address, kinds.schema(), settings):
		return _fail(scene, ERR_CANT_CREATE)
	kinds.apply_to(scene)
	var session: TickwireServerSession = TickwireServerSession.new(scene, _api)
	session.hello.connect(hello.emit)
	_start(session)
	return OK


## Starts to join a server. With no fingerprint, the system's roots must vouch for its certificate.
## [param credentials] is a [String] or a [PackedByteArray], for the server's [signal hello].
func connect_to_server(
	address: String, fingerprint: String = "", credentials: Variant = ""
) -> Error:
	close()
	var settings: Dictionary = _settings(client_settings)
	settings["delay_events"] = true
	if fingerprint:
		settings["fingerprint"] = fingerprint
	var bytes: PackedByteArray = (
		credentials if credentials is PackedByteArray else str(credentials).to_utf8_buffer()
	)
	var scene: TickwireScene = TickwireScene.new()
	if not scene.dial(address, bytes, settings):
		return _fail(scene, ERR_CANT_CONNECT)
	_start(TickwireClientSession.new(scene, _api))
	return OK


## Says goodbye and ends the session, if there is one. A client's spawned nodes are freed.
func close() -> void:
	if _api.session:
		var session: TickwireSession = _api.session
		session.close()


## Refuses or removes a client, and tells it why.
func kick(peer: int, reason: String = "") -> Error:
	return OK if _scene().kick(peer, reason) else _fail(_scene(), ERR_INVALID_PARAMETER)


## The port on which the server listens, or 0.
func get_local_port() -> int:
	return _scene().local_port()


## The fingerprint of the server's certificate, which its clients need.
func get_fingerprint() -> String:
	return _scene().fingerprint()


## The server's clock in seconds, or 0 with no session. On a client it is an estimate.
func get_server_time() -> float:
	return _scene().server_time() / 1e6


## How a session is going, for a HUD. Times are in seconds. The server names the client.
func get_stats(peer: int = 1) -> Dictionary:
	return _scene().stats(peer)


func _start(session: TickwireSession) -> void:
	session.disconnected.connect(disconnected.emit)
	session.suspended.connect(suspended.emit)
	session.resumed.connect(resumed.emit)
	_api.session = session


func _scene() -> TickwireScene:
	return _api.session.scene if _api.session else TickwireScene.new()


func _settings(given: Dictionary) -> Dictionary:
	var settings: Dictionary = {"send_interval": 1.0 / send_rate}
	settings.merge(given, true)
	return settings


func _fail(scene: TickwireScene, code: Error) -> Error:
	push_error("Tickwire: %s: %s" % [get_path(), scene.take_error()])
	return code
