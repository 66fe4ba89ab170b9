//! Which files a command reaches.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
};

use muster_guard::{Access, Error};

use crate::world::{World, quote, write};

crate::cases![
    the_workspace_and_temp_are_writable,
    other_files_are_closed,
    readable_trees_are_read_only,
    only_setup_writes_the_cache,
    hidden_folders_are_cut_out_of_readable_ones,
    paths_that_cannot_be_confined_are_refused,
    a_planted_link_opens_nothing,
    own_metadata_can_change,
    other_metadata_cannot_change,
];

fn the_workspace_and_temp_are_writable(world: World) {
    world.ok(r#"mkdir a; echo 1 > a/f; ln a/f g; mv a/f "$HOME"; echo 2 > "$TMPDIR/f"; mkfifo p; echo > /dev/null"#);
    assert_eq!(world.ok(r#"cat g ~/f "$TMPDIR/f"; rm -r "$TMPDIR""#), "1\n1\n2\n");
    assert!(world.ok("mktemp").starts_with(world.sandbox.temp.to_str().unwrap()));
}

fn other_files_are_closed(world: World) {
    for file in [world.user.join("diary"), world.muster.join("token"), world.muster.join("work/other/file")] {
        let path = write(&file, "secret");
        for attempt in ["cat F", "echo >> F", "rm F", "mv F .", "ln F hard", "ln -sf F soft; cat soft", "echo > F.new"]
        {
            world.denied(&attempt.replace('F', &path));
        }
        world.denied(&format!("ls {}", quote(file.parent().unwrap())));
        world.python(&format!(" fails('EACCES', os.truncate, {path}, 0)"));
        assert_eq!(fs::read_to_string(file).unwrap(), "secret");
    }
}

fn readable_trees_are_read_only(mut world: World) {
    let object = write(world.muster.join("objects/a"), "object");
    world.sandbox.readable = vec![world.muster.join("objects"), world.muster.join("missing")];
    assert_eq!(world.ok(&format!("cat {object}")), "object");
    world.denied(&format!("echo > {object}"));
    world.denied(&format!("ln {object} hard"));
    world.python(&format!(" fails('EACCES', os.open, {object}, os.O_RDONLY | os.O_TRUNC)"));
}

fn only_setup_writes_the_cache(mut world: World) {
    let file = quote(world.muster.join("cache/file"));
    world.sandbox.access = Access::Setup;
    world.ok(&format!("echo cached > {file}; chmod 600 {file}"));
    world.sandbox.access = Access::Confined;
    assert_eq!(world.ok(&format!("cat {file}")), "cached\n");
    world.denied(&format!("echo > {file}"));
    world.denied(&format!("chmod 644 {file}"));
}

fn hidden_folders_are_cut_out_of_readable_ones(mut world: World) {
    let system = world.user.with_file_name("opt");
    let (tool, token) = (write(system.join("apps/tool"), "tool"), write(system.join("apps/muster/token"), "secret"));
    symlink(system.join("apps/muster"), system.join("link")).unwrap();
    world.sandbox.readable = vec![system.parent().unwrap().into()];
    world.sandbox.hidden.push(system.join("link"));
    assert_eq!(world.ok(&format!("cat {tool}")), "tool");
    world.denied(&format!("cat {token}"));
    world.denied(&format!("ls {}", quote(system.join("apps/muster"))));
    world.denied(&format!("cat {}", write(world.user.join("diary"), "secret")));
}

fn paths_that_cannot_be_confined_are_refused(mut world: World) {
    let good = world.sandbox.clone();
    let refusal = |world: &World| match world.try_run("true") {
        Err(Error::Refused(why)) => why,
        other => panic!("{other:?}"),
    };
    world.sandbox.hidden.push(world.workspace("not/yet/there"));
    assert!(refusal(&world).contains("not/yet/there, which they must not reach"));
    world.sandbox = good.clone();
    world.sandbox.temp = world.workspace("temp");
    assert!(refusal(&world).contains("swap it for a link"));
    world.sandbox = good;
    world.sandbox.workspace = world.user.join("missing");
    assert!(refusal(&world).contains("missing is not a folder"));
}

fn a_planted_link_opens_nothing(mut world: World) {
    let diary = write(world.user.join("papers/diary"), "secret");
    let papers = quote(world.user.join("papers"));
    world.sandbox.readable = vec![world.workspace("objects")];
    world.ok(&format!(r#"rmdir "$HOME"; ln -s {papers} "$HOME"; ln -s {papers} objects"#));
    world.ok(&format!("mkdir .venv; ln -s {papers} .venv/bin"));
    world.denied(&format!("cat {diary}"));
}

fn own_metadata_can_change(world: World) {
    world.ok("mkdir d; touch d/f; ln -s f d/l; cd d; chmod 750 l; chown -h $(id -u) f l; touch -d @1000 f; cd ..");
    world.ok("cp -a d copy; mkdir out; tar c d | tar xp -C out; install -m 750 -p d/f installed");
    for file in ["d/f", "copy/f", "out/d/f", "installed"] {
        let metadata = fs::metadata(world.workspace(file)).unwrap();
        assert_eq!((metadata.mode() & 0o7777, metadata.mtime()), (0o750, 1000), "{file}");
    }
    world.python(
        "
        file, folder = os.open('d/f', os.O_RDONLY), os.open('d', os.O_RDONLY)
        os.chmod(file, 0o600); assert os.stat(file).st_mode & 0o777 == 0o600
        os.chmod('f', 0o640, dir_fd=folder); assert os.stat(file).st_mode & 0o777 == 0o640
        os.chmod(f'/proc/self/fd/{file}', 0o644); assert os.stat(file).st_mode & 0o777 == 0o644
        os.utime('d/l', ns=(1, 2), follow_symlinks=False); assert os.lstat('d/l').st_mtime_ns == 2
        os.utime(file); assert os.stat(file).st_mtime > 1000
        fails('ENOENT', os.chmod, 'missing', 0o600)
        ",
    );
}

fn other_metadata_cannot_change(mut world: World) {
    let file = world.user.join("shared/file");
    let path = write(&file, "text");
    world.sandbox.readable = vec![world.user.join("shared")];
    let changed = || fs::metadata(&file).map(|metadata| (metadata.ctime(), metadata.ctime_nsec())).unwrap();
    let before = changed();
    world.python(&format!(
        "
        fd = os.open({path}, os.O_RDONLY)
        os.symlink({path}, 'link')
        for target in [{path}, 'link', '../../../shared/file', fd, f'/proc/self/fd/{{fd}}']:
            fails('EACCES', os.chmod, target, 0o777)
            fails('EACCES', os.chown, target, os.getuid(), -1)
            fails('EACCES', os.utime, target, (1, 1))
            fails('ENOTSUP', os.setxattr, target, 'user.mark', b'1')
        fails('ENOTSUP', fcntl.ioctl, fd, 0x40086602, bytes(8))
        "
    ));
    assert_eq!(changed(), before);
}
