extends Node2D
## Plays skirmish on `tickwire serve scene --game skirmish`.
##
## Run it as `godot --path . -- ADDRESS FINGERPRINT [NAME]`.

@onready var _tickwire: Tickwire = $Tickwire
@onready var _status: Label = $Status


func _ready() -> void:
	var arguments: PackedStringArray = OS.get_cmdline_user_args()
	if arguments.size() < 2:
		_status.text = "Start this with: -- ADDRESS FINGERPRINT [NAME]"
		return
	var title: String = arguments[2] if arguments.size() > 2 else "Godot"
	_tickwire.disconnected.connect(func(_peer: int, reason: String) -> void: _status.text = reason)
	var error: Error = _tickwire.connect_to_server(arguments[0], arguments[1], title)
	_status.text = error_string(error) if error else "Connecting"


func _process(_delta: float) -> void:
	if multiplayer.get_peers():
		var round_trip: float = _tickwire.get_stats()["round_trip"]
		var help: String = "WASD runs, the mouse fires, and Space says that you are ready."
		_status.text = "%s Round trip: %d ms" % [help, round_trip * 1000]
