extends "../harness.gd"
## 24 players, who each send two vectors 100 times a second. Usage: `-- SETUP` for the server, and
## `-- SETUP PORT FINGERPRINT` for all the clients, which share a process.

const Peer = preload("peer.gd")
const PLAYERS = 24


func test_everyone_sees_everyone_move():
	Engine.max_fps = 100
	Engine.physics_ticks_per_second = 100
	match Array(OS.get_cmdline_user_args()):
		[var setup]:
			await serve(setup)
		[var setup, var port, var fingerprint]:
			await play(setup, port.to_int(), fingerprint)


func serve(setup):
	var server = Peer.new(setup)
	root.add_child(server)
	print("listening %d %s" % server.listen())
	await server.multiplayer.peer_disconnected


func play(setup, port, fingerprint):
	var clients = []
	for number in PLAYERS:
		var client = Peer.new(setup)
		client.number = number
		root.add_child(client)
		client.join(port, fingerprint)
		clients.append(client)
		await until(client.players, "a client to get in")
	for client in clients:
		await until(func(): return client.players().size() == PLAYERS, "all the players")
	# All of them receive, but one process has no time to draw for more than one.
	for client in clients.slice(1):
		if setup == "tickwire":
			client.net.set_process(false)
		for player in client.players():
			if not player.is_physics_processing():
				player.process_mode = Node.PROCESS_MODE_DISABLED
	await pause(2)
	print("playing")
	await pause(12)
	for player in clients[0].players():
		var own = clients.map(func(it): return it.get_node(str(player.name)))
		own = own.filter(func(it): return it.is_physics_processing())[0]
		expect(player.position.distance_to(own.place) < 3, "a copy to follow its original")
		expect_equal(own.position, own.place.snappedf(own.PRECISION))
