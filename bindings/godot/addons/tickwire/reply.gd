class_name TickwireReply
extends RefCounted
## The outcome of a [method TickwireSynchronizer.request].

## The outcome is known.
signal done

## What the method returned on the server, unless there is an [member error].
var value: Variant = null
## Why there is no value, such as a timeout or the end of the session. It is empty if there is one.
var error: String = ""
## Whether the outcome is known.
var is_done: bool = false


## For the add-on's own use.
func finish(outcome: Variant, why_not: String) -> void:
	value = outcome
	error = why_not
	is_done = true
	done.emit()
