import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import software.amazon.event.ruler.Machine;

/** Reads lines of a pattern and events, with tabs between, and writes event-ruler's verdicts. */
public class Verdicts {
    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(verdicts(line.split("\t")));
        }
    }

    /** Returns "refused", or a 1 or a 0 for each event. */
    static String verdicts(String[] fields) throws Exception {
        Machine machine = Machine.builder().build();
        try {
            machine.addRule("rule", fields[0]);
        } catch (Exception refused) {
            return "refused";
        }
        StringBuilder verdicts = new StringBuilder();
        for (int i = 1; i < fields.length; i++) {
            verdicts.append(machine.rulesForJSONEvent(fields[i]).size());
        }
        return verdicts.toString();
    }
}
