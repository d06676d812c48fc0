extends "harness.gd"
## A server and two clients, each a Godot of its own. The server starts the others.

const World = preload("world.gd")

var world = World.new()


func test_a_session():
	root.add_child(world)
	match Array(OS.get_cmdline_user_args()):
		[var role, var address, var fingerprint]:
			world.net.connect_to_server(address, fingerprint, role)
			await call(role)
		_:
			await serve()


func start(role):
	var arguments = ["--headless", "--path", ProjectSettings.globalize_path("res://")]
	arguments += ["--script", "processes.gd", "--", role]
	arguments += ["127.0.0.1:%d" % world.net.get_local_port(), world.net.get_fingerprint()]
	return OS.create_process(OS.get_environment("GODOT"), arguments)


func arrival(path):
	await until(func(): return world.has_node(path), "%s to be spawned" % path)
	return world.get_node(path)


func call_on(pawn, what, sender):
	await until(func(): return [what, sender] in pawn.calls, "%s to hear %s" % [pawn.name, what])


func serve():
	world.net.listen("127.0.0.1:0")
	world.net.hello.connect(
		func(peer, credentials): world.spawn("Pawn", credentials.get_string_from_utf8(), peer)
	)
	var gone = []
	world.multiplayer.peer_disconnected.connect(gone.append)
	var bot = world.spawn("Pawn", "bot")
	var children = [start("early")]
	var early_pawn = await arrival("early")
	var early_peer = early_pawn.get_multiplayer_authority()
	await call_on(bot, "are you a bot?", early_peer)
	await until(func(): return early_pawn.position == Vector2(3, 4), "the owner's write")

	children.append(start("late"))
	var late_pawn = await arrival("late")
	await call_on(late_pawn, "I see everyone", late_pawn.get_multiplayer_authority())
	# The same lines work for a bot and for a player.
	for pawn in [bot, early_pawn, late_pawn]:
		pawn.poke.rpc_id(pawn.get_multiplayer_authority(), "to your owner")
	await call_on(bot, "to your owner", 1)
	bot.fire.rpc(2)

	await until(func(): return gone.size() == 2, "both to leave")
	expect_equal(gone[0], early_peer)
	for child in children:
		await until(func(): return not OS.is_process_running(child), "a client to end")
		expect_equal(OS.get_process_exit_code(child), 0)
	expect(not world.has_node("early") and not world.has_node("late"), "their pawns to be freed")


func early():
	var own = await arrival("early")
	var bot = await arrival("bot")
	expect(own.is_multiplayer_authority() and not bot.is_multiplayer_authority(), "its own pawn")
	own.position = Vector2(3, 4)
	var reply = await own.get_node("Synchronizer").request(own.heal, [20], 30)
	expect_equal([reply.value, reply.error], [120, ""])
	bot.poke.rpc_id(bot.get_multiplayer_authority(), "are you a bot?")
	await arrival("late")
	await call_on(bot, "2 with weapon 0", 1)
	expect_equal(own.calls, [["to your owner", 1]])
	expect_equal(own.health, 120)


func late():
	var other = await arrival("early")
	expect_equal([other.title_when_ready, other.health], ["early", 120])
	expect_equal(other.position, Vector2(3, 4))
	var bot = await arrival("bot")
	var own = await arrival("late")
	own.poke.rpc_id(1, "I see everyone")
	await call_on(bot, "2 with weapon 0", 1)
	expect_equal(bot.calls.size(), 1)
	await until(func(): return not world.has_node("early"), "the other to depart")
