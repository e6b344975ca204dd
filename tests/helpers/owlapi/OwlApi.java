import java.io.File;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.formats.*;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;
import org.semanticweb.owlapi.util.SimpleIRIMapper;

/**
 * Opens and saves ontologies as Protégé does: OwlApi CATALOG (SYNTAX IN OUT)...
 * Prints each violation of OWL 2 DL, and exits with 1 if there is one.
 */
public class OwlApi {
    public static void main(String[] args) throws Exception {
        File catalog = new File(args[0]);
        var entries = javax.xml.parsers.DocumentBuilderFactory.newInstance().newDocumentBuilder()
            .parse(catalog).getElementsByTagName("uri");
        int violations = 0;
        for (int i = 1; i < args.length; i += 3) {
            OWLOntologyManager manager = OWLManager.createOWLOntologyManager();
            for (int k = 0; k < entries.getLength(); k++) {
                var entry = (org.w3c.dom.Element) entries.item(k);
                File file = new File(catalog.getAbsoluteFile().getParentFile(), entry.getAttribute("uri"));
                manager.getIRIMappers().add(new SimpleIRIMapper(IRI.create(entry.getAttribute("name")), IRI.create(file)));
            }
            OWLOntology ontology = manager.loadOntologyFromOntologyDocument(new File(args[i + 1]));
            for (var violation : new OWL2DLProfile().checkOntology(ontology).getViolations()) {
                System.out.println(args[i + 1] + ": " + violation);
                violations++;
            }
            PrefixDocumentFormat format = switch (args[i]) {
                case "rdfxml" -> new RDFXMLDocumentFormat();
                case "turtle" -> new TurtleDocumentFormat();
                case "owlxml" -> new OWLXMLDocumentFormat();
                case "functional" -> new FunctionalSyntaxDocumentFormat();
                default -> new ManchesterSyntaxDocumentFormat();
            };
            format.copyPrefixesFrom(ontology.getFormat().asPrefixOWLDocumentFormat());
            manager.saveOntology(ontology, format, IRI.create(new File(args[i + 2])));
        }
        System.exit(violations == 0 ? 0 : 1);
    }
}
