extends SceneTree
## Runs a script's `test_` methods in turn. A failed expectation fails the run, and so does any
## error or warning that a test has not taken with `expect_error`.

const PATIENCE_MS = 30_000

var errors = Errors.new()
var _failures = 0


class Errors:
	extends Logger
	var texts = []

	func _log_error(_function, _file, _line, code, rationale, _notify, _type, _backtraces):
		texts.append(code + rationale)


func _initialize():
	Engine.max_fps = 120
	OS.add_logger(errors)
	await process_frame
	for method in get_method_list():
		if method.name.begins_with("test_"):
			print(method.name)
			await call(method.name)
			for child in root.get_children():
				child.queue_free()
			await process_frame
			await process_frame
			expect(errors.texts.is_empty(), "no other error, but got %s" % [errors.texts])
			errors.texts.clear()
	OS.remove_logger(errors)
	print("failures: %d" % _failures)
	quit(1 if _failures else 0)


func expect(is_so, what):
	if not is_so:
		_failures += 1
		printerr("FAILED: expected ", what)


func expect_equal(got, wanted):
	expect(typeof(got) == typeof(wanted) and got == wanted, "%s, but got %s" % [wanted, got])


## Waits for an error that has all these words, and takes it.
func expect_error(words):
	var has_all = func(text): return words.all(func(word): return word in text)
	if await until(func(): return errors.texts.any(has_all), "an error with %s" % [words]):
		errors.texts.remove_at(errors.texts.find_custom(has_all))


func until(condition, what):
	var deadline = Time.get_ticks_msec() + PATIENCE_MS
	while not condition.call() and Time.get_ticks_msec() < deadline:
		await process_frame
	var is_so = true if condition.call() else false
	expect(is_so, what)
	return is_so


func pause(seconds):
	await create_timer(seconds).timeout


func save_screenshot():
	if OS.has_environment("SCREENSHOT"):
		await RenderingServer.frame_post_draw
		root.get_texture().get_image().save_png(OS.get_environment("SCREENSHOT"))
