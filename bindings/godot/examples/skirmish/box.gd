extends Node2D
## A wall or the crate.

## Half its width and half its height.
@export var reach: Vector2 = Vector2.ONE
@export var color: Color = Color(0.36, 0.4, 0.48)


func _draw() -> void:
	draw_rect(Rect2(-reach, reach * 2), color)
