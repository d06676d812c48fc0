extends Label
## How the match stands.

## A Rust enum arrives as its variant's name.
var phase: String = "Lobby"
var seconds_left: int = 0


func _process(_delta: float) -> void:
	text = "%s, %d s" % [phase, seconds_left]
