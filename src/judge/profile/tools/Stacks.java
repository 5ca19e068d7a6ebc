// Prints the stacks in Flight Recorder's files.

import java.io.IOException;
import java.nio.file.Path;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordingFile;

class Stacks {
  // A recording has no file names, but a class is nearly always in the file of its outermost class.
  static String describe(RecordedFrame frame) {
    String type = frame.getMethod().getType().getName();
    String name = type.substring(type.lastIndexOf('.') + 1) + "." + frame.getMethod().getName();
    return String.join("\u001f", name, type.split("\\$")[0].replace('.', '/') + ".java", "" + frame.getLineNumber());
  }

  public static void main(String[] files) throws IOException {
    StringBuilder text = new StringBuilder();
    for (String file : files) {
      if (Path.of(file).toFile().length() == 0) continue;
      for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(file))) {
        if (!event.getEventType().getName().equals("jdk.ExecutionSample") || event.getStackTrace() == null) continue;
        StringBuilder line = new StringBuilder("1");
        for (RecordedFrame frame : event.getStackTrace().getFrames()) line.append('\t').append(describe(frame));
        // The recorder's own start and end are no part of a timed run.
        if (line.indexOf("jdk/jfr/") < 0) text.append(line).append('\n');
      }
    }
    System.out.print(text);
  }
}
