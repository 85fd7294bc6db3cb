/**
 * What a converted network needs where DL4J has no exact layer of its own.
 *
 * <p>A model zip names these classes, so they only have to be on the class path.
 */
package tensorinterop.layers;
